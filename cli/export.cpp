#include "report/request/export.hpp"

#include "cli/inputs.hpp"
#include "cli/report_options.hpp"

namespace optally::cli {

Action declare_export(CLI::App& app) {
  struct Arguments {
    std::vector<std::string> inputs;
    std::vector<std::string> graph_captures;
    std::string output;
    bool force = false;
    report::Options options;
  };
  const auto arguments = std::make_shared<Arguments>();
  app.description("Write a trace as Chrome trace JSON, for ui.perfetto.dev");
  app.footer(
      "Examples:\n  optally export run.optally -o run.json.gz\n  optally export ranks/ -o job.json.gz\n  optally "
      "export trace.json.gz --steps 3 -o step.json");
  app.add_option("FILE", arguments->inputs, "A trace in any format, or a folder of them; several share one timeline")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", arguments->output, "The JSON file; gzipped if its name ends in .gz")->required();
  app.add_flag("--force", arguments->force, "Replace the output if it exists");
  add_part_options(app, arguments->options);
  add_graph_capture_option(app, arguments->graph_captures);

  return [arguments] {
    FolderRanks folder_ranks;
    const std::vector<std::string> files =
        list_traces(arguments->inputs, arguments->output, Folders::hold_ranks, &folder_ranks);
    const std::vector<std::string> captures = list_graph_captures(arguments->graph_captures, arguments->output);
    Progress progress;
    report::Options options = arguments->options;
    options.progress = std::bind_front(&Progress::show, &progress, "exporting");
    options.warn = [&](std::string_view text) {
      progress.hide();
      print_error(text);
    };
    report::export_inputs(inputs_of(files, progress, captures, folder_ranks), options, arguments->output,
                          arguments->force);
    return status::success;
  };
}

}  // namespace optally::cli
