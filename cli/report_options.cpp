#include "cli/report_options.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "report/request/arguments.hpp"

namespace optally::cli {
namespace {

CLI::Option* add_parsed(CLI::App& app, report::Options& options, const char* name, const char* type, const char* help) {
  const auto set = [&options, name](const CLI::results_t& texts) {
    for (const std::string& text : texts) report::set_option(options, name, text);
    return true;
  };
  return app.add_option(name, CLI::callback_t(set), help)->type_name(type);
}

}  // namespace

void add_part_options(CLI::App& app, report::Options& options) {
  add_parsed(app, options, "--steps", "A[:B]",
             "Only the work launched in these iterations: an index or a slice as in Python");
  add_parsed(app, options, "--within", "REGEX", "Only the work launched inside the ranges whose name contains a match");
  add_parsed(app, options, "--from", "TIME",
             "Only the work launched from this time after the trace's start, such as 1.5s");
  add_parsed(app, options, "--to", "TIME", "Only the work launched before this time");
  add_parsed(app, options, "--iteration-range", "REGEX", "The ranges whose name contains a match are the iterations");
}

std::shared_ptr<ReportOptions> add_report_options(CLI::App& app) {
  auto options = std::make_shared<ReportOptions>();
  report::Options& report = options->report;
  const std::string usual_group = app.option_defaults()->get_group();
  app.option_defaults()->group("REPORT");
  const auto one_of = [](const std::vector<std::string_view>& names) { return fmt::to_string(fmt::join(names, ", ")); };
  const auto add_list = [&](const char* name, std::vector<std::string>& values, const std::string& help) {
    app.add_option(name, values, help)->type_name("NAME")->allow_extra_args(false)->delimiter(',');
  };

  app.add_option("--format", report.format, one_of(report::format_names()))->type_name("NAME")->capture_default_str();
  add_list("--table", report.tables, "Print only this table, in full (repeatable): " + one_of(report::table_names()));
  app.add_option("--style", report.style, "Another profiler's layout: " + one_of(report::style_names()))
      ->type_name("NAME");
  app.add_option("--sort", report.selection.sort, "Sort by this column, largest first")->type_name("COLUMN");
  app.add_flag("--ascending", report.selection.ascending, "Sort smallest first");
  add_parsed(app, report, "--top", "N", "Print this many rows of each table; 0 is all");
  add_parsed(app, report, "--filter", "REGEX", "Print only the rows whose name contains a match");
  add_list("--phase", report.scope.phases,
           "Report on this phase of a run (repeatable): load, plan, warm-up, timed (the default) or all");
  add_part_options(app, report);
  add_parsed(app, report, "--category", "NAME=REGEX",
             "Put the kernels whose name contains a match in this category (repeatable; the first match wins)")
      ->take_all();
  app.add_option("--log-file", options->log_file, "Write the report to this file")->type_name("FILE");
  app.add_flag("--force", options->force, "Replace files that exist");
  app.option_defaults()->group(usual_group);
  return options;
}

ReportPrinter::ReportPrinter(const ReportOptions& options, std::FILE* stream, void (*check)(const report::Options&))
    : options_(options.report), stream_(stream) {
  check(options_);
  if (!options.log_file.empty()) log_.emplace(options.log_file, options.force);
  if (!log_ && options_.format == "html" && isatty(fileno(stream)) != 0) {
    throw std::runtime_error("an HTML report is for a browser, not a terminal: add --log-file report.html");
  }
}

void ReportPrinter::print(trace::Source& source) {
  const report::Input input{.open = [&] { return std::shared_ptr<trace::Source>(&source, [](trace::Source*) {}); }};
  print({&input, 1});
}

void ReportPrinter::print(std::span<const report::Input> inputs) {
  print([&](const report::Options& options, const report::Writer& write) { report::print(inputs, options, write); });
}

void ReportPrinter::print(const std::function<void(const report::Options&, const report::Writer&)>& render) {
  const char* no_colour = std::getenv("NO_COLOR");
  options_.width = log_ ? 0 : terminal_width(fileno(stream_));
  options_.colour = !log_ && is_capable_terminal(fileno(stream_)) && (no_colour == nullptr || *no_colour == '\0');
  // Once a report has begun on the terminal, a progress line would write over it.
  bool on_screen = false;
  options_.progress = [&](std::string_view name, double share) {
    if (!on_screen) progress_.show("analysing", name, share);
  };
  options_.warn = [&](std::string_view text) {
    progress_.hide();
    print_error(text);
  };
  render(options_, [&](std::string_view text) {
    if (log_) return log_->write(text);
    on_screen = options_.width > 0;
    if (on_screen) progress_.hide();
    report::stream_writer(stream_)(text);
  });
  progress_.hide();
  if (log_) log_->commit();
}

}  // namespace optally::cli
