#include "trace/export/export.hpp"

#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/part_options.hpp"
#include "report/analysis/for_each_input.hpp"
#include "report/part/part_source.hpp"
#include "trace/export/merged_source.hpp"
#include "trace/isal/isal_writer.hpp"
#include "trace/output_file.hpp"

namespace optally::cli {
namespace {

std::shared_ptr<trace::Source> open_merged(std::span<const report::Input> inputs, const report::Scope& scope,
                                           Progress& progress) {
  if (inputs.size() == 1) return report::open_part(inputs[0], scope);
  auto merged = std::make_shared<trace::MergedSource>();
  const report::Options options{.scope = scope, .progress = std::bind_front(&Progress::show, &progress, "merging")};
  report::for_each_input(inputs, options, [&](const report::OpenedInput& opened) -> report::MergeInput {
    const std::string file = std::filesystem::path(inputs[opened.index].name).filename();
    return [&merged, file, source = opened.source] { merged->add(*source, file); };
  });
  return merged;
}

}  // namespace

Action declare_export(CLI::App& app) {
  struct Arguments {
    std::vector<std::string> inputs;
    std::vector<std::string> graph_captures;
    std::string output;
    bool force = false;
    report::Scope scope;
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
  add_part_options(app, arguments->scope);
  add_graph_capture_option(app, arguments->graph_captures);

  return [arguments] {
    const std::vector<std::string> files = list_traces(arguments->inputs, arguments->output);
    const std::vector<std::string> captures = list_graph_captures(arguments->graph_captures, arguments->output);
    trace::refuse_to_replace(arguments->output, arguments->force);
    Progress progress;
    const auto source = open_merged(inputs_of(files, progress, captures), arguments->scope, progress);
    trace::export_trace(
        *source, arguments->output, arguments->force,
        [&](double share) { progress.show("exporting", files.size() == 1 ? files[0] : arguments->output, share); },
        trace::make_isal_writer);
    progress.hide();
    if (!source->catalog().losses.complete)
      std::fputs("optally: the trace is incomplete, and so is its export\n", stderr);
    return status::success;
  };
}

}  // namespace optally::cli
