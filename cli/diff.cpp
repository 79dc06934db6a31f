#include "report/diff/diff.hpp"

#include <fmt/ranges.h>

#include "cli/inputs.hpp"
#include "cli/report_options.hpp"
#include "report/request/arguments.hpp"

namespace optally::cli {
namespace {

constexpr const char* footer = R"(Runs differ by more than their iterations show, so give several a side where you can:
put them in two folders, or list them after --old and --new.

Examples:
  optally diff before.optally after.optally
  optally diff main-runs/ branch-runs/ --fail-above 5
  optally diff --old a1.json.gz a2.json.gz --new b1.json.gz b2.json.gz)";

}  // namespace

Action declare_diff(CLI::App& app) {
  struct Arguments {
    std::vector<std::string> before;
    std::vector<std::string> after;
    std::vector<std::string> graph_captures;
    report::diff::Settings settings;
  };
  const auto arguments = std::make_shared<Arguments>();
  app.description("Compare the operators, ranges and kernels of two runs, for one iteration")->footer(footer);
  const auto add_side = [&](const char* place, const char* option, std::vector<std::string>& files, const char* help) {
    const auto set = [&files](const std::string& file) { files = {file}; };
    auto* const single = app.add_option_function<std::string>(place, set, help)->type_name("");
    app.add_option(option, files, fmt::format("Several runs, in place of {}", place))
        ->type_name("FILE")
        ->excludes(single);
  };
  add_side("OLD", "--old", arguments->before, "A trace in any format, or a folder with one for each run");
  add_side("NEW", "--new", arguments->after, "The same, after the change");
  app.add_option_function<std::string>(
         "--fail-above",
         [arguments](const std::string& text) { arguments->settings.fail_above = report::parse_percent(text); },
         "Exit with 1 if a total, or a row with over 1% of the time, is confidently slower by more than this")
      ->type_name("PERCENT");
  app.add_flag("--allow-different-devices", arguments->settings.allow_different_devices,
               "Compare runs from different devices");
  const auto options = add_report_options(app);
  add_graph_capture_option(app, arguments->graph_captures);
  app.get_option("--table")->description(
      fmt::format("Print only this table, in full (repeatable): {}", fmt::join(report::diff::table_names(), ", ")));
  app.get_option("--style")->group("");

  return [=] {
    if (arguments->before.empty() || arguments->after.empty()) {
      throw std::runtime_error("diff needs both sides: optally diff OLD NEW, or --old FILE... --new FILE...");
    }
    std::vector<std::string> files = list_traces(arguments->before, options->log_file, Folders::hold_runs);
    const size_t old_runs = files.size();
    std::ranges::move(list_traces(arguments->after, options->log_file, Folders::hold_runs), std::back_inserter(files));
    const std::vector<std::string> captures = list_graph_captures(arguments->graph_captures, options->log_file);
    ReportPrinter printer(*options, stdout, report::diff::check);
    int64_t regressions = 0;
    printer.print([&](const report::Options& report, const report::Writer& write) {
      regressions = report::diff::print(inputs_of(files, printer.progress(), captures), old_runs, report,
                                        arguments->settings, write);
    });
    return regressions > 0 ? status::regression : status::success;
  };
}

}  // namespace optally::cli
