#pragma once

#include "report/core/options.hpp"
#include "report/walker/row_index.hpp"
#include "trace/launch_apis.hpp"

namespace optally::report {

/// The names that mark iterations: the first in trace::run_domain, and the second as the start of PyTorch's names.
inline constexpr std::string_view iteration_range = "iteration";
inline constexpr std::string_view pytorch_step_prefix = "ProfilerStep#";

/// Python's profile() opens its first step before it knows whether the program marks steps, and says so at the end.
inline bool has_unused_step(const trace::Catalog& catalog) {
  const auto steps = catalog.properties.find("steps");
  return steps != catalog.properties.end() && steps->second == "unmarked";
}

/// In a part of a trace, ranges of this name in trace::run_domain span the host time that was selected. The property of
/// this name says how it was.
inline constexpr std::string_view selection_range = "selection";

/// What a range's name and domain say about it.
struct RangeInfo {
  RangeId id{};
  TextId name = TextId::empty;
  /// If not empty, the range is an operator of this type, except where another operator is open around it.
  TextId operator_type = TextId::empty;
  /// Phases and iterations of `optally run` own no work, and get no self time.
  bool in_run_domain = false;
  bool marks_phase = false;
  bool marks_iteration = false;
  /// See `selection_range`.
  bool marks_selection = false;
  /// See trace/code_ranges.hpp.
  bool is_module = false;
  bool is_line = false;
  /// Whether it is in trace::pass_domain.
  bool marks_pass = false;
  /// Whether the program assigned it to its graph.
  bool in_graph = false;
  /// The pass of a training step that everything inside the range belongs to.
  std::optional<trace::Pass> pass;
  /// As trace::AutogradLink::sequence, where the name has it.
  uint32_t sequence = 0;

  bool is_code() const { return is_module || is_line; }
};

/// Turns a trace's names into the ids of a RowIndex. It demangles and parses each distinct name only once.
class NameResolver {
 public:
  NameResolver(const trace::Catalog& catalog, const Scope& scope, RowIndex& rows);

  /// `framework` is as trace::flag::framework. The reference lasts until the next call.
  const RangeInfo& range(trace::NameId name, trace::NameId domain, bool framework) {
    const ResolvedRange& first = first_use_[name];
    if (first.resolved && first.domain == domain && first.framework == framework) return first.info;
    return resolve_range(name, domain, framework);
  }

  ActivityId activity(const trace::GpuRecord& record) {
    std::optional<ActivityId>& id = record.kind == trace::GpuKind::kernel
                                        ? kernels_[record.name]
                                        : other_activities_[{record.kind, record.copy, record.migration}];
    if (!id) id = add_activity(record);
    return *id;
  }

  ApiId api(trace::NameId name) {
    std::optional<ApiId>& id = apis_[name];
    if (!id) id = add_api(name);
    return *id;
  }

  bool is_launch(trace::NameId api) {
    std::optional<bool>& launches = launching_apis_[api];
    if (!launches) launches = trace::is_launch(catalog_.names[api]);
    return *launches;
  }

  OperatorId op(const RangeInfo& range) {
    std::optional<OperatorId>& id = operators_[range.id];
    if (!id) id = add_operator(range);
    return *id;
  }

 private:
  struct ResolvedRange {
    RangeInfo info;
    trace::NameId domain = 0;
    bool framework = false;
    bool resolved = false;
  };

  const RangeInfo& resolve_range(trace::NameId name, trace::NameId domain, bool framework);
  RangeInfo parse_range(trace::NameId name, trace::NameId domain, bool framework);
  ActivityId add_activity(const trace::GpuRecord& record);
  ActivityInfo classify_activity(trace::GpuKind kind, std::string_view name);
  ApiId add_api(trace::NameId name);
  OperatorId add_operator(const RangeInfo& range);

  const trace::Catalog& catalog_;
  const Scope& scope_;
  RowIndex& rows_;

  /// A name is nearly always used in one way, which this finds without hashing. The map has its other uses.
  IdVector<trace::NameId, ResolvedRange> first_use_;
  RowMap<RangeInfo, trace::NameId, trace::NameId, bool> other_ranges_;
  IdVector<trace::NameId, std::optional<ActivityId>> kernels_;
  RowMap<std::optional<ActivityId>, trace::GpuKind, trace::CopyKind, bool> other_activities_;
  IdVector<trace::NameId, std::optional<ApiId>> apis_;
  IdVector<trace::NameId, std::optional<bool>> launching_apis_;
  IdVector<RangeId, std::optional<OperatorId>> operators_;

  /// What the program declared about its ranges.
  trace::HashMap<RangeId, const trace::OperatorFacts*> declared_facts_;
  trace::HashMap<RangeId, trace::Pass> declared_passes_;
};

/// The id of a range that a program's facts and assignments refer to by name.
RangeId declared_range(RowIndex& rows, std::string_view name);

}  // namespace optally::report
