#include "runtime/checks/non_finite.hpp"

#include <fmt/format.h>

namespace optally::runtime {
namespace {

/// 0 for finite values, then minus infinity, infinity and NaN.
int severity(Extremes range) {
  if (std::isnan(range.high)) return 3;
  if (range.high == HUGE_VAL) return 2;
  return range.low == -HUGE_VAL ? 1 : 0;
}

/// A sum of products can turn minus infinity into a NaN, and oneDNN's max pool turns it into a number.
bool is_nan_risk(const Node& node, size_t input, Extremes range) {
  const std::string_view type = node.definition->type;
  const size_t factors = type == "FusedAttention"                                         ? 3
                         : type.starts_with("Conv") || type == "Gemm" || type == "MatMul" ? 2
                                                                                          : 0;
  return severity(range) > (input < factors || type == "MaxPool" ? 0 : 1);
}

}  // namespace

NonFiniteTracker::NonFiniteTracker(const Graph& graph) {
  std::map<ValueId, Extremes> ranges;
  for (const Node& node : graph.nodes) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      const Value& value = graph.values[id];
      if (!value.tensor.data) continue;
      const auto [entry, is_new] = ranges.try_emplace(id);
      if (is_new) entry->second = find_extremes(value.tensor);
      // Graphs compare with a lone infinity, or use it as a bound.
      const bool is_bound = value.role == Value::Role::constant && value.tensor.elements() == 1;
      if (is_bound && !std::isnan(entry->second.high)) continue;
      note_input(graph, node, input, entry->second);
      if (bad_weight_.empty() && value.role != Value::Role::input && is_nan_risk(node, input, entry->second)) {
        bad_weight_ = fmt::format("the weight '{}' is not finite, and {} is the first to read it", value.name,
                                  node_subject(node.name, node.type()));
      }
    }
  }
}

void NonFiniteTracker::note_input(const Graph& graph, const Node& node, size_t input, Extremes range) {
  if (range.is_finite()) return;
  met_nan_risk_ = met_nan_risk_ || is_nan_risk(node, input, range);
  const Value& value = graph.values[node.inputs[input]];
  const char* const kind = value.role == Value::Role::input ? "input" : "weight";
  values_.try_emplace(
      node.inputs[input], range,
      fmt::format("{}, which reads the {} '{}'", node_subject(node.name, node.type()), kind, value.name));
}

void NonFiniteTracker::note_outputs(const Executor& executor, const Node& node) {
  NonFinite worst{.origin = node_subject(node.name, node.type())};
  for (const ValueId id : node.inputs) {
    const auto found = values_.find(id);
    if (found != values_.end() && severity(found->second.range) > severity(worst.range)) worst = found->second;
  }
  for (const ValueId id : node.outputs) {
    const ops::Tensor& type = executor.graph().values[id].tensor;
    Extremes range = worst.range;
    if (!node.definition->view) range = info(type.dtype).kind == 'f' ? find_extremes(executor.read(id)) : Extremes();
    if (range.is_finite()) {
      values_.erase(id);
    } else {
      values_[id] = {range, worst.origin};
    }
  }
}

Watcher NonFiniteTracker::watcher(const Executor& executor) {
  const auto before = [this, &executor](const Node& node) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      if (values_.contains(id)) {
        note_input(executor.graph(), node, input, values_[id].range);
      } else if (executor.graph().values[id].persists()) {
        note_input(executor.graph(), node, input, find_extremes(executor.read(id)));
      }
    }
  };
  return {before, [this, &executor](const Node& node) { note_outputs(executor, node); }};
}

std::string NonFiniteTracker::origin(ValueId id) const { return values_.contains(id) ? values_.at(id).origin : ""; }

}  // namespace optally::runtime
