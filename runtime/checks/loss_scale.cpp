#include "runtime/checks/loss_scale.hpp"

#include <algorithm>

#include "runtime/checks/extremes.hpp"

namespace optally::runtime {
namespace {

/// The largest gradient should be about 2^10. Small ones then have 34 binades before they vanish, and it can grow 32
/// times or more in later steps before it overflows.
constexpr int wanted_exponent = 10;

/// How far to move where the gradients say nothing, since they overflow or all vanish.
constexpr int blind_step = 12;

/// Infinite if one is not finite. The backward pass also recomputes activations, which the scale does not change.
double largest_float16_gradient(Executor& executor) {
  const Graph& graph = executor.graph();
  std::vector<bool> is_scaled(graph.values.size());
  double largest = 0;
  const auto measure = [&](const Node& node) {
    const bool is_seed = node.definition->type == "CrossEntropyGrad" || node.definition->type == "SquaredErrorGrad";
    const auto scaled = [&](ValueId id) -> bool { return is_scaled[id]; };
    if (node.pass != Pass::backward || (!is_seed && std::ranges::none_of(node.inputs, scaled))) return;
    for (const ValueId id : node.outputs) {
      is_scaled[id] = true;
      if (graph.values[id].tensor.dtype != ops::DType::float16) continue;
      const Extremes range = find_extremes(executor.read(id));
      largest = range.is_finite() ? std::max({largest, range.high, -range.low}) : HUGE_VAL;
    }
  };
  executor.dry_run({.after = measure, .is_trial = true});
  return largest;
}

}  // namespace

float loss_scale_of(const Graph& graph) {
  const auto is_update = [](const Node& node) { return node.attributes.contains("loss_scale"); };
  return graph.operation(*std::ranges::find_if(graph.nodes, is_update)).real("loss_scale");
}

std::optional<float> better_loss_scale(Executor& executor) {
  const double largest = largest_float16_gradient(executor);
  if (!find_extremes(executor.outputs()[0].tensor).is_finite()) return std::nullopt;  // No scale mends the loss.
  const float scale = loss_scale_of(executor.graph());
  if (std::isinf(largest)) return std::ldexp(scale, -blind_step);
  if (largest == 0) return std::ldexp(scale, blind_step);
  const int shift = wanted_exponent - std::ilogb(largest);
  return shift == 0 || shift == 1 ? std::nullopt : std::optional(std::ldexp(scale, shift));
}

}  // namespace optally::runtime
