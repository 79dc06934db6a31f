#include "python/native/results.hpp"

#include "report/diff/diff_tables.hpp"
#include "report/print/print.hpp"
#include "report/request/arguments.hpp"
#include "report/request/export.hpp"
#include "report/table/select.hpp"
#include "report/text/named_lists.hpp"

namespace optally::python {
namespace {

TableReader reader_of(std::function<report::Table(Job&)> open, report::Selection selection) {
  TableReader reader{.open = std::move(open), .selection = std::move(selection)};
  run_job([&](Job& job) {
    const report::Table table = reader.open(job);
    report::check_sort({&table, 1}, reader.selection.sort);
    reader.columns = table.columns;
    for (report::Column& column : reader.columns) column.value = nullptr;
  });
  reader.selection.top = reader.selection.top.value_or(0);
  return reader;
}

}  // namespace

report::Options parse(const Arguments& arguments, report::Options options) {
  for (const auto& [name, text] : arguments) report::set_option(options, name, text);
  return options;
}

Analysis::Analysis(Traces traces, const Arguments& arguments) : traces_(std::move(traces)) {
  const report::Options options = parse(arguments);
  report::check(options);
  scope_ = options.scope;
  report::AnalysisPlan plan = report::plan_of_tables(options);
  plan.tables.push_back(&report::find_named(report::table_kinds(), "table", "summary"));
  // They need no collector, and would have the analysis hold on to the traces.
  std::erase_if(plan.tables, [](const report::TableKind* kind) { return kind->use == report::TableUse::streamed; });
  run_job([&](Job& job) { report_ = report::analyse(traces_.inputs(job), job.watch(options), plan); });
}

std::string Analysis::render(const Arguments& arguments, size_t width) const {
  const report::Options options = parse(arguments, {.scope = scope_, .width = width});
  report::check(options);
  std::string text;
  run_job([&](Job& job) {
    report::print(traces_.inputs(job), job.watch(options), [&](std::string_view piece) { text += piece; }, &*report_);
  });
  return text;
}

TableReader Analysis::table(const std::string& name, const Arguments& arguments) const {
  const report::Options options = parse(arguments, {.tables = {name}, .scope = scope_});
  const auto reuse = [traces = traces_, options](const report::Report& report, Job& job) {
    return report.reuse(traces.inputs(job), job.watch(options), report::plan_of_tables(options));
  };
  // If the table needs another analysis, that is made once and not for each reading.
  std::optional<report::Report> report;
  run_job([&](Job& job) { report = reuse(*report_, job); });
  return reader_of([reuse, name, report = *report](Job& job) { return reuse(report, job).table(name); },
                   options.selection);
}

void Analysis::export_json(const std::string& path, bool replace) const {
  traces_.refuse_as_output(path);
  run_job([&](Job& job) { report::export_inputs(traces_.inputs(job), job.watch({.scope = scope_}), path, replace); });
}

Difference::Difference(const std::vector<Traces>& before, const std::vector<Traces>& after, const Arguments& arguments,
                       const std::optional<std::string>& fail_above, bool allow_different_devices)
    : settings_{.allow_different_devices = allow_different_devices} {
  if (fail_above) settings_.fail_above = report::parse_percent(*fail_above);
  const report::Options options = parse(arguments);
  report::diff::check(options);
  run_job([&](Job& job) {
    std::vector<report::Input> inputs;
    const auto add = [&](const Traces& traces) { std::ranges::move(traces.inputs(job), std::back_inserter(inputs)); };
    std::ranges::for_each(before, add);
    const size_t old_runs = inputs.size();
    std::ranges::for_each(after, add);
    if (old_runs == 0 || old_runs == inputs.size()) throw std::runtime_error("diff needs a run on each side");
    comparison_ = std::make_shared<report::diff::Comparison>(
        report::diff::compare(inputs, old_runs, job.watch(options), settings_));
  });
}

std::string Difference::render(const Arguments& arguments, size_t width) const {
  const report::Options options = parse(arguments, {.width = width});
  report::diff::check(options);
  std::string text;
  run_job([&](Job& job) {
    report::diff::print(*comparison_, job.watch(options), settings_, [&](std::string_view piece) { text += piece; });
  });
  return text;
}

TableReader Difference::table(const std::string& name, const Arguments& arguments) const {
  const auto open = [comparison = comparison_,
                     &kind = report::find_named(report::diff::diff_table_kinds(), "table", name)](Job&) {
    report::Table table = kind.build(*comparison);
    table.source = comparison;
    return table;
  };
  return reader_of(open, parse(arguments).selection);
}

}  // namespace optally::python
