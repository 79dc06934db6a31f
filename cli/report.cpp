#include "cli/inputs.hpp"
#include "cli/report_options.hpp"

namespace optally::cli {

Action declare_report(CLI::App& app) {
  app.description("Report on captures, and on traces from PyTorch, JAX, Nsight Systems, nvprof and other tools");
  app.footer(R"(Examples:
  optally report trace.json.gz
  optally report run.optally --table ops --sort median --top 20
  optally report training.optally --table passes,layers,memory_peak
  optally report trace.json.gz --steps 1: --within backward
  optally report traces/ --table ranks
  optally report rank0.sqlite rank1.sqlite --table gpu --filter nccl --format csv)");
  auto files = std::make_shared<std::vector<std::string>>();
  app.add_option("FILE", *files, "A trace in any format, or a folder of them; several are added up as ranks")
      ->required()
      ->type_name("");
  const auto options = add_report_options(app);
  auto graph_captures = std::make_shared<std::vector<std::string>>();
  add_graph_capture_option(app, *graph_captures);

  return [=] {
    ReportPrinter printer(*options, stdout);
    FolderRanks folder_ranks;
    const std::vector<std::string> traces = list_traces(*files, options->log_file, Folders::hold_ranks, &folder_ranks);
    printer.print(
        inputs_of(traces, printer.progress(), list_graph_captures(*graph_captures, options->log_file), folder_ranks));
    return status::success;
  };
}

}  // namespace optally::cli
