#include "report/walker/name_resolver.hpp"

#include "report/text/naming.hpp"
#include "trace/code_ranges.hpp"
#include "trace/demangle.hpp"
#include "trace/graph_replay.hpp"

namespace optally::report {

RangeId declared_range(RowIndex& rows, std::string_view name) {
  return rows.ranges.intern(TextId::empty, rows.intern(fold_range_name(name)));
}

NameResolver::NameResolver(const trace::Catalog& catalog, const Scope& scope, RowIndex& rows)
    : catalog_(catalog), scope_(scope), rows_(rows) {
  for (const auto& [name, facts] : catalog.operators)
    declared_facts_[declared_range(rows, catalog.names[name])] = &facts;
  for (const trace::Assignment& assignment : catalog.assignments) {
    if (!assignment.range.empty()) declared_passes_[declared_range(rows, assignment.range)] = assignment.pass;
  }
}

const RangeInfo& NameResolver::resolve_range(trace::NameId name, trace::NameId domain, bool framework) {
  if (ResolvedRange& first = first_use_[name]; !first.resolved) {
    first = {parse_range(name, domain, framework), domain, framework, true};
    return first.info;
  }
  const auto [entry, added] = other_ranges_.try_emplace({name, domain, framework});
  if (added) entry->second = parse_range(name, domain, framework);
  return entry->second;
}

RangeInfo NameResolver::parse_range(trace::NameId name, trace::NameId domain, bool framework) {
  const std::string_view recorded = catalog_.names[name];
  const std::string_view folded = fold_range_name(recorded);
  RangeInfo info;
  info.name = rows_.intern(folded);
  info.id = rows_.ranges.intern(rows_.intern(catalog_.names[domain]), info.name);
  info.is_module = catalog_.names[domain] == trace::module_domain;
  info.is_line = catalog_.names[domain] == trace::line_domain;
  if (info.is_code()) return info;
  if (const std::optional<uint32_t> number = sequence_number(recorded)) info.sequence = *number + 1;
  info.in_run_domain = catalog_.names[domain] == trace::run_domain;
  info.marks_selection = info.in_run_domain && folded == selection_range;
  info.marks_phase = info.in_run_domain && folded != iteration_range && !info.marks_selection;
  const auto named = catalog_.properties.find(trace::iteration_property);
  const bool is_step =
      named != catalog_.properties.end() ? folded == named->second : folded.starts_with(pytorch_step_prefix);
  const bool usual_iteration = info.in_run_domain ? folded == iteration_range && !has_unused_step(catalog_) : is_step;
  info.marks_iteration = scope_.iteration ? scope_.iteration(folded) : usual_iteration;

  std::string_view type = info.in_run_domain ? std::string_view() : operator_type(recorded, framework);
  if (const auto declared = declared_facts_.find(info.id); declared != declared_facts_.end()) {
    if (!declared->second->type.empty()) type = declared->second->type;
    if (type.empty()) type = folded;
  }
  if (const auto declared = declared_passes_.find(info.id); declared != declared_passes_.end()) {
    info.in_graph = true;
    info.pass = declared->second;
    if (type.empty()) type = folded;
  } else if (catalog_.names[domain] == trace::pass_domain) {
    info.marks_pass = true;
    info.pass = folded == trace::update_range ? trace::Pass::update : trace::Pass::backward;
  } else if (!info.in_run_domain) {
    info.pass = pytorch_pass(recorded, framework);
  }
  info.operator_type = rows_.intern(type);
  return info;
}

ActivityId NameResolver::add_activity(const trace::GpuRecord& record) {
  const std::string name = record.kind == trace::GpuKind::kernel
                               ? trace::demangle(catalog_.names[record.name])
                               : builtin_name(record.kind, record.copy, record.migration);
  const size_t known = rows_.activities.size();
  const ActivityId id = rows_.activities.intern(record.kind, rows_.intern(name));
  if (index_of(id) == known) rows_.activity_info[id] = classify_activity(record.kind, name);
  return id;
}

ActivityInfo NameResolver::classify_activity(trace::GpuKind kind, std::string_view name) {
  KernelTraits traits;
  if (kind == trace::GpuKind::kernel) traits = classify_kernel(name);
  if (kind == trace::GpuKind::memcpy || kind == trace::GpuKind::memset) traits.category = Category::copy;
  for (const CategoryRule& rule : scope_.categories) {
    if (!rule.matches(name)) continue;
    traits.category = category_named(rule.category).value_or(traits.category);
    return {traits, rows_.intern(rule.category)};
  }
  return {traits, rows_.intern(name_of(traits.category))};
}

ApiId NameResolver::add_api(trace::NameId name) {
  return rows_.apis.intern(rows_.intern(api_name(catalog_.names[name])));
}

OperatorId NameResolver::add_operator(const RangeInfo& range) {
  const OperatorId id = rows_.operators.intern(range.id);
  OperatorInfo& info = rows_.operator_info[id];
  info.type = range.operator_type;
  if (const auto declared = declared_facts_.find(range.id); declared != declared_facts_.end()) {
    info.facts = std::make_shared<trace::OperatorFacts>(*declared->second);
  }
  return id;
}

}  // namespace optally::report
