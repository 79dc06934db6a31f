#include <fmt/format.h>

#include "cli/api_option.hpp"
#include "cli/launch.hpp"
#include "cli/program_arguments.hpp"
#include "cli/report_options.hpp"
#include "trace/capture/reader.hpp"

namespace optally::cli {
namespace {

constexpr const char* examples = R"(Examples:
  optally record -- ./train
  optally record --pytorch --delay 30 --duration 5 -o step.optally -- python train.py
  mpirun optally record -o 'rank%q{OMPI_COMM_WORLD_RANK}.optally' --no-report -- ./solver)";

/// A hundred years, which keeps a time in nanoseconds from overflowing.
constexpr double most_seconds = 3e9;

void print_report(ReportPrinter& printer, const std::vector<std::filesystem::path>& captures) {
  std::vector<report::Input> inputs;
  inputs.reserve(captures.size());
  for (const std::filesystem::path& path : captures) {
    inputs.push_back({captures.size() > 1 ? path.string() : "", [=] { return trace::open_capture(path); }});
  }
  printer.print(inputs);
}

}  // namespace

Action declare_record(CLI::App& app) {
  app.description("Trace any program, and print the report on standard error when it ends")->footer(examples);
  const auto options = std::make_shared<LaunchOptions>();
  const auto no_report = std::make_shared<bool>();
  app.usage("optally record [OPTIONS] -- PROGRAM [ARGUMENTS...]")->prefix_command();
  auto* const output =
      app.add_option("-o,--output", options->output, "Keep the capture; %p, %h and %q{VAR} expand in each process")
          ->type_name("FILE");
  app.add_flag("--no-report", *no_report, "Only write the capture")->needs(output);
  app.add_option("--label", options->label, "Text to keep with the capture")->type_name("TEXT");
  app.add_option("--delay", options->delay, "Start recording this long after the launch")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, most_seconds));
  app.add_option("--duration", options->duration, "Stop recording after this long; the program runs on")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, most_seconds));
  app.add_flag("--profiler-api", options->profiler_api, "Record only between cudaProfilerStart and cudaProfilerStop");
  app.add_option("--range", options->range, "Record only while an NVTX range of this name is open")->type_name("NAME");
  app.add_flag("--pytorch", options->pytorch, "Turn on PyTorch's operator ranges, with shapes");
  add_api_option(app);
  const std::shared_ptr<ReportOptions> report = add_report_options(app);

  return [=, &app] {
    options->command = program_arguments(app);
    if (options->command.empty()) throw std::runtime_error("record needs a program: optally record -- PROGRAM");
    FileRoles roles;
    add_files_of(*options, roles);
    roles.add_output("--log-file", report->log_file);
    ReportPrinter printer(*report, stderr);
    options->force = report->force;
    const Launched launched = launch(*options);
    try {
      if (!*no_report) print_report(printer, launched.captures);
    } catch (const std::exception& error) {
      // The program's own failure matters more than the report's.
      if (launched.ending.exit_status == 0 && launched.ending.signal == 0) throw;
      complain(error.what());
    }
    return launched.ending.pass_on();
  };
}

}  // namespace optally::cli
