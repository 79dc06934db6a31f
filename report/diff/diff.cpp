#include "report/diff/diff.hpp"

#include <fmt/format.h>

#include "report/diff/diff_tables.hpp"
#include "report/print/formats.hpp"
#include "report/print/print.hpp"
#include "report/table/select.hpp"

namespace optally::report::diff {
namespace {

constexpr size_t rows_in_overview = 8;

std::vector<Table> build_tables(const Comparison& comparison, const Options& options) {
  std::vector<Table> tables;
  const auto add = [&](std::string_view name) {
    const DiffTableKind& kind = find_named(diff_table_kinds(), "table", name);
    if (std::ranges::count(tables, name, &Table::name) == 0) tables.push_back(kind.build(comparison));
  };
  std::ranges::for_each(options.tables, add);
  if (tables.empty()) std::ranges::for_each(table_names(), add);
  return tables;
}

bool has_rows(const Table& table) {
  bool found = false;
  table.scan([&] { found = true; });
  return found;
}

/// As in a report, ranges stand in for operators.
void keep_overview(std::vector<Table>& tables) {
  std::erase_if(tables, std::not_fn(has_rows));
  if (std::ranges::count(tables, "ops", &Table::name) > 0) {
    std::erase_if(tables, [](const Table& table) { return table.name == "ranges"; });
  }
  for (Table& table : tables) table.usual_rows = rows_in_overview;
}

}  // namespace

std::vector<std::string_view> table_names() { return names_in(diff_table_kinds()); }

void check(const Options& options) {
  if (!options.style.empty()) throw std::runtime_error("a diff has no other styles; leave out --style");
  report::check({.format = options.format, .scope = options.scope});
  const Comparison empty;
  check_sort(build_tables(empty, options), options.selection.sort);
}

int64_t print(std::span<const Input> inputs, size_t old_runs, const Options& options, const Settings& settings,
              const Writer& write) {
  const Comparison comparison = compare(inputs, old_runs, options, settings);
  print(comparison, options, settings, write);
  return comparison.regressions();
}

void print(const Comparison& comparison, const Options& options, const Settings& settings, const Writer& write) {
  const Format& format = find_format(options.format);
  Document document{.name = fmt::format("{} and {}", comparison.before.name, comparison.after.name),
                    .blocks = {header_lines(comparison, settings)},
                    .overview = options.tables.empty() && !format.exhaustive,
                    .is_diff = true,
                    .warnings = comparison.warnings,
                    .summary = summary_table(comparison, settings)};
  std::vector<Table> tables = build_tables(comparison, options);
  if (document.overview) keep_overview(tables);
  document.blocks.insert(document.blocks.end(), tables.begin(), tables.end());
  write_buffered(write, [&](const Writer& buffered) { format.render(document, options, buffered); });
}

}  // namespace optally::report::diff
