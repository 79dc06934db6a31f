#pragma once

#include "report/tables/registry.hpp"

namespace optally::report {

/// Up to this many traces stay open for a table that reads them again, since a pipe cannot be opened twice.
inline constexpr size_t most_kept_open = 4;

class Report;

/// What an analysis has to collect, for a caller that needs more than tables.
struct AnalysisPlan {
  std::vector<const TableKind*> tables;
  CollectorSet more_collectors = 0;
  /// If set, it is given each input's own report, in order. Those tables are valid only during the call.
  std::function<void(const Report&)> on_each_input;
};

/// The result of an analysis: tables, as data. They stay valid after the report is gone.
class Report {
 public:
  /// What a second walk through one of the inputs needs from the first.
  struct AnalysedInput {
    /// Among all the inputs, of which some may have been left out.
    size_t index;
    Input input;
    TraceInfo info;
  };

  Report(std::shared_ptr<const Profile> profile, std::vector<AnalysedInput> inputs, const Options& options,
         bool always_ranks);

  /// Takes a name in table_kinds(). Throws if there is none, or if the analysis did not collect what the table needs.
  Table table(std::string_view name) const;

  const ReportContext& context() const { return *context_; }

  /// Saves another analysis of the same inputs with the same scope, unless this one lacks something of the plan. The
  /// result's tables of events read `inputs`, and it shares nothing with this report that changes.
  Report reuse(std::span<const Input> inputs, const Options& options, const AnalysisPlan& plan) const;

 private:
  std::shared_ptr<const Profile> profile_;
  std::vector<AnalysedInput> inputs_;
  /// As WalkOptions::always_ranks.
  bool always_ranks_;
  std::shared_ptr<const ReportContext> context_;
};

/// For Options::tables, or with none for all summary tables.
AnalysisPlan plan_of_tables(const Options& options);

/// Reads the inputs, of which there is at least one, and adds them up. It runs the collectors that the plan needs.
/// Options::selection applies later, when rows are read.
Report analyse(std::span<const Input> inputs, const Options& options, const AnalysisPlan& plan);

inline Report analyse(std::span<const Input> inputs, const Options& options) {
  return analyse(inputs, options, plan_of_tables(options));
}

}  // namespace optally::report
