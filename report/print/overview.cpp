#include "report/print/overview.hpp"

#include <algorithm>

#include "report/text/naming.hpp"

namespace optally::report {
namespace {

bool has_layers(const ReportContext& context) { return context.summary.trains && context.summary.has_graph; }
bool has_api_calls(const ReportContext& context) { return context.rows.apis.size() > 0; }

/// In PyTorch's traces an operator's name is its type, or for Inductor's that and a number, so a table of types would
/// repeat that of operators.
bool types_differ_from_names(const RowIndex& rows) {
  const auto differs = [&](OperatorId op) {
    const std::string_view name = rows.name(op);
    return !name.starts_with(rows.type(op)) || without_type(name, rows.type(op)) != name;
  };
  return 2 * std::ranges::count_if(rows.operators.ids(), differs) > static_cast<int64_t>(rows.operators.size());
}

/// Rows of operators that launched nothing would only push others off the screen.
size_t operators_with_time(const ReportContext& context) {
  const auto& operators = context.profile.get<OperatorTotals>().calls;
  return std::ranges::count_if(operators,
                               [&](const CallTimes& op) { return context.profile.on_host() || op.gpu.total() > 0; });
}

bool has_module_classes(const RowIndex& rows) {
  return std::ranges::count_if(rows.modules.ids(), [&](ModuleId module) { return !rows.type(module).empty(); }) > 1;
}

std::vector<OverviewTable> led_by_modules(const ReportContext& context) {
  std::vector<OverviewTable> tables;
  if (has_layers(context)) tables.push_back({"passes", 4});
  if (has_module_classes(context.rows)) tables.push_back({"module_types", 6});
  tables.insert(tables.end(), {{"modules", 8}, {"types", types_differ_from_names(context.rows) ? 5U : 0U}, {"ops", 5}});
  if (!context.rows.on_host()) tables.push_back({"gpu", 4});
  return tables;
}

std::vector<OverviewTable> led_by_operators(const ReportContext& context) {
  const bool crowded = has_api_calls(context) || has_layers(context);
  std::vector<OverviewTable> tables;
  if (has_layers(context)) tables = {{"passes", 4}, {"layers", 6}};
  // Another framework's graph has many nodes of each type, and no layers to sum them up.
  const bool has_types = types_differ_from_names(context.rows);
  const bool types_first = has_types && !context.profile.info.is_run() && !has_api_calls(context) &&
                           !context.summary.has_graph && operators_with_time(context) > 20;
  if (types_first) tables.push_back({"types", 5});
  tables.push_back({"ops", std::min<size_t>(crowded ? 10 : 20, operators_with_time(context))});
  if (has_module_classes(context.rows)) tables.push_back({"module_types", 5});
  if (has_types && !types_first) tables.push_back({"types", crowded ? 4U : 8U});
  const Nanos in_other_ranges = context.summary.other - context.profile.get<Unattributed>().time;
  if (in_other_ranges > context.summary.gpu / 10) tables.push_back({"other", 3});
  if (!context.rows.on_host()) tables.push_back({"gpu", 6});
  return tables;
}

std::vector<OverviewTable> led_by_ranges(const ReportContext& context) {
  std::vector<OverviewTable> tables;
  if (context.rows.paths.size() > 0)
    tables.push_back({"ranges", has_api_calls(context) || context.rows.has_operators() ? 12U : 30U});
  tables.push_back({"ops", std::min<size_t>(4, operators_with_time(context))});
  if (!context.rows.on_host()) tables.push_back({"gpu", 6});
  return tables;
}

std::vector<OverviewTable> led_by_kernels(const ReportContext& context) {
  if (context.rows.paths.size() == 0) return {{"gpu", 16}};
  if (context.summary.operators == 0) return {{"gpu", 10}, {"ranges", 8}};
  return {{"gpu", 10}, {"ops", std::min<size_t>(6, operators_with_time(context))}};
}

/// Takes rows from the longest tables, as far as header lines and findings have taken their room.
void fit_screen(std::vector<OverviewTable>& tables, std::span<const Block> prose) {
  constexpr size_t screen_lines = 52;
  constexpr size_t text_width = 100;
  constexpr size_t least_rows = 3;
  size_t lines = 0;
  for (const Block& block : prose) {
    for (const HeaderLine& line : std::get<HeaderLines>(block)) lines += 1 + line.text.size() / text_width;
    ++lines;
  }
  // A table also has a title, headings, a line for its other rows, and an empty line.
  for (const OverviewTable& table : tables) lines += table.rows + 4;
  for (; lines > screen_lines && !tables.empty(); --lines) {
    OverviewTable& longest = *std::ranges::max_element(tables.rbegin(), tables.rend(), {}, &OverviewTable::rows);
    if (longest.rows <= least_rows) break;
    --longest.rows;
  }
  for (; lines > screen_lines && tables.size() > 3; tables.pop_back()) lines -= tables.back().rows + 4;
}

}  // namespace

std::vector<OverviewTable> choose_overview(const ReportContext& context, std::span<const Block> prose) {
  const std::string_view lead = context.lead_view();
  std::vector<OverviewTable> tables;
  if (lead == "ops") tables = led_by_operators(context);
  if (lead == "modules") tables = led_by_modules(context);
  if (lead == "ranges") tables = led_by_ranges(context);
  if (lead == "gpu") tables = led_by_kernels(context);
  if (has_api_calls(context)) tables.push_back({"api", 4});
  std::erase_if(tables, [](const OverviewTable& table) { return table.rows == 0; });
  if (context.profile.get<RankTotals>().ranks.size() > 1) {
    // The tables of ranks have to fit on the same screen.
    for (OverviewTable& table : tables) {
      if (table.name != "passes") table.rows = (table.rows + 1) / 2;
    }
    tables.insert(tables.begin() + (tables.empty() ? 0 : 1), {{"ranks", 4}, {"spread", 4}});
  }
  fit_screen(tables, prose);
  return tables;
}

}  // namespace optally::report
