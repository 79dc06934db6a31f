#include "cli/file_roles.hpp"
#include "cli/inputs.hpp"
#include "cli/paused_run.hpp"
#include "cli/report_options.hpp"
#include "cupti_tracer/name_pattern.hpp"

namespace optally::cli {

Action declare_capture(CLI::App& app) {
  struct Arguments {
    int pid = 0;
    double duration = 5;
    std::string output;
    bool no_report = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  app.description("Take a window from a program that runs under record --paused, and print its report");
  app.footer(R"(Examples:
  optally capture 4242
  optally capture 4242 --duration 10 -o busy.optally)");
  app.add_option("PID", arguments->pid, "The process id of optally record")
      ->required()
      ->type_name("")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  app.add_option("--duration", arguments->duration, "Record this long, or until Ctrl-C; 5 by default")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.001, most_seconds));
  auto* const output =
      app.add_option("-o,--output", arguments->output, "Keep the capture; %p, %h and %q{VAR} expand in each process")
          ->type_name("FILE");
  app.add_flag("--no-report", arguments->no_report, "Only write the capture")->needs(output);
  const std::shared_ptr<ReportOptions> report = add_report_options(app);

  return [=] {
    FileRoles roles;
    roles.add_output("-o", tracer::expand_name(arguments->output, arguments->pid));
    roles.add_output("--log-file", report->log_file);
    ReportPrinter printer(*report, stdout);
    PausedRun run(arguments->pid);
    Captures captures(arguments->output, report->force);
    const Recorded recorded = captures.finish(run.record(captures.destination(), arguments->duration), arguments->pid);
    recorded.report([&] {
      if (!arguments->no_report) printer.print(inputs_of_captures(recorded.captures));
    });
    return status::success;
  };
}

}  // namespace optally::cli
