#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/print/print.hpp"
#include "trace/output_file.hpp"

namespace optally::cli {

/// The options of every command that prints a report.
struct ReportOptions {
  report::Options report;
  std::string log_file;
  /// Whether existing files may be replaced. It also governs the command's own outputs.
  bool force = false;
};

/// Declares the options on `app`. Parsing fills in the result.
std::shared_ptr<ReportOptions> add_report_options(CLI::App& app);

/// Declares only the options that select a part of a trace, and --iteration-range.
void add_part_options(CLI::App& app, report::Options& options);

/// Prints one report. Construct it before the work starts: that is when bad options throw.
class ReportPrinter {
 public:
  /// The report goes to `stream` unless the options name a log file.
  ReportPrinter(const ReportOptions& options, std::FILE* stream, void (*check)(const report::Options&) = report::check);

  void print(trace::Source& source);
  void print(std::span<const report::Input> inputs);
  /// For a report of another kind. `render` is given the options as they suit the stream.
  void print(const std::function<void(const report::Options&, const report::Writer&)>& render);

  Progress& progress() { return progress_; }

 private:
  report::Options options_;
  std::FILE* stream_;
  std::optional<trace::OutputFile> log_;
  Progress progress_;
};

}  // namespace optally::cli
