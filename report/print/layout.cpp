#include "report/print/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/metrics/findings.hpp"
#include "report/print/formats.hpp"
#include "report/print/header.hpp"
#include "report/print/overview.hpp"
#include "report/table/select.hpp"
#include "report/tables/charts.hpp"

namespace optally::report {
namespace {

/// Decides what a printed report holds, from its layout, its format and the tables that were asked for.
class Contents {
 public:
  Contents(const Layout& layout, const Options& options)
      : layout_(layout), format_(find_format(options.format)), asked_(!options.tables.empty()) {
    for (const std::string& name : options.tables) add_table(name);
    if (asked_) return;
    if (is_overview()) {
      for (const std::string_view name : overview_tables) add_table(name);
    }
    const bool summaries = format_.has_summary || (format_.exhaustive && is_our_style());
    for (const TableKind& kind : table_kinds()) {
      const bool in_style = !is_our_style() && kind.name.starts_with(layout.prefix);
      if (in_style || (summaries && kind.use == TableUse::summary)) tables_.push_back(&kind);
    }
  }

  AnalysisPlan plan() const {
    CollectorSet more = layout_.needs;
    if (format_.has_summary) more |= find_named(table_kinds(), "table", "summary").needs;
    if (has_header()) more |= header_needs;
    if (is_overview()) more |= findings_need;
    if (has_timeline()) more |= collectors<TimelineLanes> | collectors<IterationList>;
    return {tables_, more};
  }

  bool prints_each_trace() const { return layout_.each_trace && !format_.exhaustive; }

  void print(const Report& report, const Options& options, const Writer& write) const {
    const ReportContext& context = report.context();
    Document document{.name = context.name,
                      .blocks = blocks(report),
                      .overview = is_overview(),
                      .warnings = context.summary.warnings,
                      .trace_info = &context.profile.info,
                      .rows = &context.rows};
    if (format_.has_summary) document.summary = report.table("summary");
    if (has_timeline()) document.timeline = &context.profile.get<TimelineLanes>().lanes;
    format_.render(document, options, write);
  }

 private:
  bool is_our_style() const { return layout_.prefix.empty(); }
  bool is_overview() const { return !asked_ && !format_.exhaustive && is_our_style(); }
  bool has_header() const { return format_.has_prose && is_our_style(); }
  bool has_timeline() const { return format_.has_charts && !asked_ && is_our_style(); }

  /// A style's own table may be named without its prefix.
  void add_table(std::string_view name) {
    const std::string in_style = fmt::format("{}{}", layout_.prefix, name);
    if (std::ranges::count(table_kinds(), in_style, &TableKind::name) > 0) name = in_style;
    const TableKind* kind = &find_named(table_kinds(), "table", name);
    if (std::ranges::count(tables_, kind) == 0) tables_.push_back(kind);
  }

  std::vector<Block> blocks(const Report& report) const {
    const ReportContext& context = report.context();
    std::vector<Block> blocks;
    if (has_header()) blocks.emplace_back(header_lines(context));
    if (is_overview()) {
      if (HeaderLines findings = finding_lines(context); !findings.empty()) blocks.emplace_back(std::move(findings));
      for (const auto [name, rows] : choose_overview(context, blocks))
        std::get<Table>(blocks.emplace_back(report.table(name))).usual_rows = rows;
      return blocks;
    }
    if (has_timeline()) blocks.emplace_back(step_times_table(context));
    if (layout_.preface != nullptr && !asked_) blocks.emplace_back(Verbatim{layout_.preface(context)});
    for (const TableKind* kind : tables_) {
      // In text and Markdown, the header lines are the summary.
      if (kind->name == "summary" && !format_.exhaustive) continue;
      Table table = report.table(kind->name);
      if (format_.exhaustive || asked_) table.usual_rows = 0;
      blocks.emplace_back(std::move(table));
      if (format_.has_charts && kind->name == "ops") {
        blocks.emplace_back(operator_gpu_table(context));
        blocks.emplace_back(step_memory_table(context));
      }
    }
    if (layout_.closing != nullptr && !asked_) blocks.emplace_back(Verbatim{layout_.closing(context)});
    if (!is_our_style()) blocks.emplace_back(caveat_lines(context));
    return blocks;
  }

  const Layout& layout_;
  const Format& format_;
  bool asked_;
  std::vector<const TableKind*> tables_;
};

}  // namespace

void check_tables(const Layout& layout, const Options& options) {
  const AnalysisPlan plan = Contents(layout, options).plan();
  if (options.selection.sort.empty()) return;
  const ReportContext no_trace(std::make_shared<Profile>(), "");
  std::vector<Table> tables;
  for (const TableKind* kind : plan.tables) {
    if (kind->name != "summary") tables.push_back(kind->build(no_trace));
  }
  check_sort(tables, options.selection.sort);
}

void print_tables(const Layout& layout, std::span<const Input> inputs, const Options& options, const Writer& write,
                  const Report* earlier) {
  const Contents contents(layout, options);
  AnalysisPlan plan = contents.plan();
  if (contents.prints_each_trace() && inputs.size() > 1) {
    plan.on_each_input = [&](const Report& report) {
      contents.print(report, options, write);
      write("\n");
    };
  }
  contents.print(earlier != nullptr ? earlier->reuse(inputs, options, plan) : analyse(inputs, options, plan), options,
                 write);
}

}  // namespace optally::report
