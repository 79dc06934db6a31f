#include <algorithm>
#include <ranges>
#include <set>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/graph/random.hpp"
#include "runtime/load/graph_assembler.hpp"
#include "runtime/load/name_words.hpp"

namespace optally::runtime {
namespace {

constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

/// What the graph does with a value, or with a copy of it.
struct InputUse {
  int64_t limit = unlimited;  ///< It indexes a table of this size.
  bool as_penalty = false;    ///< It is multiplied by a large negative number.
  bool as_mask = false;

  void include(const InputUse& other) {
    limit = std::min(limit, other.limit);
    as_penalty |= other.as_penalty;
    as_mask |= other.as_mask;
  }
};

/// Whether the elements of an input reach the output unchanged.
bool passes_on(const Node& node, size_t input) {
  static const std::set<std::string_view> first{"Cast", "Clip",  "Expand", "Gather", "GatherElements", "GatherND",
                                                "Pad",  "Slice", "Split",  "Tile",   "Transpose"};
  const std::string_view type = node.definition->type;
  if (type == "Where") return input > 0;
  return type == "Concat" || type == "Max" || type == "Min" ||
         (input == 0 && (node.definition->view || first.contains(type)));
}

/// The least and the greatest element of the other input of a binary operator, if it is a small constant.
std::optional<std::ranges::minmax_result<double>> other_side(const Graph& graph, const Node& node, size_t input) {
  if (node.inputs.size() != 2) return std::nullopt;
  const Value& other = graph.values[node.inputs[1 - input]];
  const int64_t elements = other.tensor.elements();
  if (other.role != Value::Role::constant || elements == 0 || elements > 1 << 16) return std::nullopt;
  return std::ranges::minmax(other.tensor.values<double>());
}

InputUse use_by(const Graph& graph, const Node& node, size_t input, const InputUse& of_output) {
  const std::string_view type = node.definition->type;
  const ops::Tensor& output = graph.values[node.outputs[0]].tensor;
  if (input == 1 && (type.starts_with("Gather") || type.starts_with("Scatter"))) {
    return {std::ranges::min(indexed_sizes(graph.operation(node)))};
  }
  if (type == "OneHot") return {graph.operation(node).integer("depth")};
  if (type == "Cast" && output.dtype == ops::DType::boolean) return {.as_mask = true};
  if (passes_on(node, input)) return of_output;

  const bool shifts_index = type == "Add" && of_output.limit != unlimited;
  if (!shifts_index && type != "Mul" && type != "Sub" && type != "Equal") return {};
  const auto other = other_side(graph, node, input);
  if (!other) return {};
  if (shifts_index) return {of_output.limit - static_cast<int64_t>(std::min(std::max(0.0, other->max), 0x1p62))};
  if (type == "Mul") return {.as_penalty = other->max <= -1000};
  const bool is_one = other->min == 1 && other->max == 1;
  if (type == "Equal") return {.as_mask = is_one || (other->min == 0 && other->max == 0)};
  return {.as_mask = of_output.as_penalty && is_one};
}

std::vector<InputUse> find_input_uses(const Graph& graph) {
  std::vector<InputUse> uses(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    InputUse of_outputs;
    for (const ValueId id : node.outputs) of_outputs.include(uses[id]);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.values[node.inputs[i]].role == Value::Role::constant) continue;
      uses[node.inputs[i]].include(use_by(graph, node, i, of_outputs));
    }
  }
  return uses;
}

/// The second axis of the first input that has one, which in a batch of sequences is their length.
int64_t sequence_length(const Graph& graph) {
  for (const ValueId id : graph.inputs) {
    if (graph.values[id].tensor.rank() > 1) return graph.values[id].tensor.shape[1];
  }
  return 1;
}

ops::Tensor generate(const Value& input, const InputUse& use, int64_t length) {
  const ops::Tensor& type = input.tensor;
  const std::string name = lower_case(input.name);
  const auto filled = [&](int64_t value) {
    return ops::make_tensor(type.dtype, type.shape, [=](int64_t) { return value; });
  };

  if (use.limit > 1 && (type.dtype == ops::DType::boolean || name.ends_with("mask"))) return filled(1);
  if (use.limit == unlimited) {
    const bool is_float = info(type.dtype).kind == 'f';
    if (!is_float && type.rank() == 1 && mentions(name, {"length", "_lens"})) return filled(length);
    // A speech model's output is as long as these make it, and is empty if they are negative.
    const bool is_factor = type.elements() <= 4 && mentions(name, {"scale", "speed", "temperature"});
    if (use.as_mask || mentions(name, {"mask"}) || !is_float || is_factor) return filled(1);
    return use.as_penalty ? filled(0) : random_tensor(type, input.name, -1, 1);
  }
  // The ids must also be exact in the input's type.
  const int bytes = info(type.dtype).bytes;
  const int exact_bits = bytes > 2 ? 24 : bytes == 2 && !is_fp32_or_half(type.dtype) ? 15 : 7;
  const int64_t limit = std::clamp<int64_t>(use.limit, 1, 1 << exact_bits);
  if (mentions(name, {"position"}) && type.rank() > 0) {
    return ops::make_tensor(type.dtype, type.shape, [&](int64_t i) { return i % type.shape.back() % limit; });
  }
  const ops::Shape ids =
      random_tensor({ops::DType::int64, type.shape}, input.name, 0, static_cast<double>(limit)).values<int64_t>();
  return ops::make_tensor(type.dtype, type.shape, [&](int64_t i) { return ids[i]; });
}

}  // namespace

void generate_inputs(Graph& graph) {
  const std::vector<InputUse> uses = find_input_uses(graph);
  const int64_t length = sequence_length(graph);
  for (const ValueId id : graph.inputs) {
    Value& input = graph.values[id];
    if (input.tensor.data) continue;
    input.tensor = ops::with_error_context(fmt::format("input '{}'", input.name),
                                           [&] { return generate(input, uses[id], length); });
  }
}

}  // namespace optally::runtime
