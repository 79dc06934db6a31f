#include "runtime/passes/fp32_nodes.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/passes/editor.hpp"

namespace optally::runtime {
namespace {

constexpr float min_normal_float16 = 0x1p-14F;

bool reduces(const Node* node) { return node->definition->type.starts_with("Reduce"); }

/// Whether a known input overflows fp16, or underflows it. Underflow matters only in a multiplier, or in a scalar such
/// as an epsilon.
bool exceeds_float16(const GraphEditor& editor, const Node& node, size_t input) {
  const ops::Tensor& tensor = editor.tensor(node.inputs[input]);
  if (!tensor.data || !is_fp32_or_half(tensor.dtype) || input >= node.definition->half_inputs) return false;
  float largest = 0;
  for (const float value : tensor.values<float>()) {
    if (value > mask_threshold && std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const std::string_view type = node.definition->type;
  const bool factor =
      type == "Mul" || type == "Div" || (input == 1 && !node.definition->fusable && node.definition->takes_epilogue);
  return largest > 65504 || (largest > 0 && largest < min_normal_float16 && (factor || tensor.elements() == 1));
}

bool sums_large_values(const GraphEditor& editor, const Node& node) {
  const std::string_view type = node.definition->type;
  const bool grows = type == "Pow" || type == "Exp" || (type == "Mul" && node.inputs[0] == node.inputs[1]);
  return grows && std::ranges::any_of(editor.readers(node.outputs[0]), reduces);
}

bool needs_full_precision(const GraphEditor& editor, const Node& node) {
  const std::string_view type = node.definition->type;
  if (type == "Cast")
    return std::string_view("iu").find(info(editor.tensor(node.outputs[0]).dtype).kind) != std::string_view::npos;
  return type == "Sin" || type == "Cos" || type == "Floor" || type == "Ceil" || type == "Round" || type == "Mod";
}

/// Whether each element of the output comes from one of each input, as in the outer product of positions and
/// frequencies.
bool propagates_precision(const GraphEditor& editor, const Node& node) {
  if (node.definition->type == "MatMul") return editor.tensor(node.inputs[0]).shape.back() == 1;
  return node.definition->fusable || node.definition->flops(editor.graph().operation(node)) == 0 ||
         node.definition->type == "Cast";
}

/// The positive number, too small for fp16, that the node adds or takes as a lower bound. Otherwise 0.
float epsilon_of(const GraphEditor& editor, const Node& node) {
  const std::string_view type = node.definition->type;
  float epsilon = 0;
  if (type == "Clip" && node.attributes.contains("min")) epsilon = editor.graph().operation(node).real("min");
  if (type == "Max" || type == "Add") {
    for (const ValueId id : node.inputs) epsilon = std::max(epsilon, editor.scalar(id).value_or(0));
  }
  return epsilon > 0 && epsilon < min_normal_float16 ? epsilon : 0;
}

/// By node: whether it lies on the way from an epsilon to the division that the epsilon protects, as in
/// `x / max(norm, 1e-12)`. Rounding to fp16 anywhere on that way would leave 0 / 0.
std::vector<bool> find_epsilon_paths(const GraphEditor& editor) {
  constexpr float min_divisor = 0x1p-20F;  // A subnormal fp16 with a few bits left. A layer norm's 1e-6 is above it.
  const Graph& graph = editor.graph();
  std::vector<bool> on_path(graph.nodes.size());
  std::vector<float> least(graph.values.size());  // How small an epsilon lets the value be, or 0 if none applies.
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.pass != Pass::forward) continue;
    const std::string_view type = node.definition->type;
    float carried = 0;
    for (const ValueId id : node.inputs) carried = std::max(carried, least[id]);
    if (type == "Div" && carried >= min_divisor) continue;
    const auto is_other_data = [&](ValueId id) { return least[id] == 0 && !editor.is_constant(id); };
    const bool passes_on = type != "Log" && std::ranges::none_of(node.inputs, is_other_data);
    if (carried > 0 && propagates_precision(editor, node)) {
      on_path[index] = true;
      if (type == "Sqrt") carried = std::sqrt(carried);
      if (passes_on && carried < min_normal_float16) least[node.outputs[0]] = carried;
    } else if (const float epsilon = epsilon_of(editor, node); epsilon > 0) {
      on_path[index] = true;
      least[node.outputs[0]] = epsilon;
    }
  }
  return on_path;
}

}  // namespace

std::vector<bool> find_fp32_nodes(Graph& graph, ops::DType precision) {
  const GraphEditor editor(graph);
  std::vector<bool> keep_fp32 =
      precision == ops::DType::float16 ? find_epsilon_paths(editor) : std::vector<bool>(graph.nodes.size());
  const auto index = [&](const Node* node) { return node - graph.nodes.data(); };

  std::vector<bool> exact(graph.nodes.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (!needs_full_precision(editor, node) && !exact[index(&node)]) continue;
    exact[index(&node)] = true;
    for (const ValueId id : node.inputs) {
      const Node* const producer = is_fp32_or_half(editor.tensor(id).dtype) ? editor.producer(id) : nullptr;
      if (producer != nullptr && propagates_precision(editor, *producer)) exact[index(producer)] = true;
    }
  }

  const auto stays_fp32 = [&](ValueId id) {
    return editor.producer(id) == nullptr ? editor.is_constant(id) : keep_fp32[index(editor.producer(id))];
  };
  std::vector<bool> fp32_originals(graph.originals.size());
  for (const Node& node : graph.nodes) {
    bool needs_fp32 = keep_fp32[index(&node)] || exact[index(&node)] || sums_large_values(editor, node) ||
                      ((node.definition->fusable || reduces(&node)) && std::ranges::all_of(node.inputs, stays_fp32));
    for (size_t i = 0; i < node.inputs.size() && precision == ops::DType::float16; ++i) {
      needs_fp32 = needs_fp32 || exceeds_float16(editor, node, i);
    }
    for (const size_t origin : node.origins) {
      if (node.pass == Pass::forward && needs_fp32) fp32_originals[origin] = true;
      if (node.pass == Pass::backward && fp32_originals[origin]) needs_fp32 = true;
    }
    keep_fp32[index(&node)] = needs_fp32;
  }
  return keep_fp32;
}

}  // namespace optally::runtime
