#include <algorithm>
#include <ranges>

#include "runtime/passes/editor.hpp"
#include "runtime/passes/passes.hpp"

namespace optally::runtime {
namespace {

/// Whether the node is a transpose that would leave each element in its place, if it wrote in that layout.
bool is_noop_transpose(const Graph& graph, const Node& node, ops::Layout written) {
  if (node.definition->type != "Transpose") return false;
  ops::Tensor y = graph.values[node.outputs[0]].tensor;
  y.layout = written;
  const ops::Shape from = permuted_strides(graph.operation(node));
  const ops::Shape to = y.strides();
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (y.shape[axis] > 1 && from[axis] != to[axis]) return false;
  }
  return true;
}

/// Whether the node is a view that only regroups the spatial axes, which holds in either layout. That is how images
/// become tokens, and tokens images.
bool regroups_pixels(const Graph& graph, const Node& node) {
  if (!node.definition->view) return false;
  const ops::Shape& x = graph.values[node.inputs[0]].tensor.shape;
  const ops::Shape& y = graph.values[node.outputs[0]].tensor.shape;
  return x.size() >= 3 && y.size() >= 3 && x[0] == y[0] && x[1] == y[1];
}

/// By value: whether a convolution takes it, or a cast of it, as its filter.
std::vector<bool> find_filters(const Graph& graph) {
  std::vector<bool> filters(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const std::string_view type = node.definition->type;
    if (type.starts_with("Conv") && node.pass == Pass::forward) filters[node.inputs[1]] = true;
    if (type == "Cast" && filters[node.outputs[0]]) filters[node.inputs[0]] = true;
  }
  return filters;
}

/// Whether the node is the gradient of a global pool. Its input has no layout to inherit, but its output is combined
/// with tensors in the convolutions' layout.
bool spreads_over_image(const Graph& graph, const Node& node) {
  if (node.pass != Pass::backward || node.definition->type != "Expand") return false;
  const ops::Shape& shape = graph.values[node.inputs[0]].tensor.shape;
  return shape.size() > 3 && ops::product(std::span(shape).subspan(2)) == 1;
}

}  // namespace

void view_noop_transposes(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (is_noop_transpose(graph, node, graph.values[node.outputs[0]].tensor.layout)) make_view(node);
  }
}

void propagate_layout(Graph& graph, const ops::Backend& backend) {
  const auto convolves = [](const Node& node) { return node.definition->type.starts_with("Conv"); };
  const auto first = std::ranges::find_if(graph.nodes, convolves);
  if (first == graph.nodes.end()) return;
  const ops::Layout layout = backend.convolution_layout(graph.values[first->outputs[0]].tensor.dtype);

  std::vector<bool> must_be_row_major(graph.values.size());
  for (const ValueId id : graph.outputs) must_be_row_major[id] = true;
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (node.definition->any_layout || (regroups_pixels(graph, node) && !must_be_row_major[node.outputs[0]])) continue;
    for (const ValueId id : node.inputs) must_be_row_major[id] = true;
  }

  for (ValueId id = 0; const bool is_filter : find_filters(graph)) {
    Value& value = graph.values[id];
    if (is_filter && value.persists() && !must_be_row_major[id]) value.tensor.layout = layout;
    ++id;
  }

  const auto has_layout = [&](ValueId id) { return graph.values[id].tensor.layout == layout; };
  for (const Node& node : graph.nodes) {
    if (regroups_pixels(graph, node) && has_layout(node.inputs[0]))
      graph.values[node.outputs[0]].tensor.layout = layout;
    if (!node.definition->any_layout) continue;
    for (const ValueId id : node.outputs) {
      ops::Tensor& tensor = graph.values[id].tensor;
      if (tensor.rank() < 3 || must_be_row_major[id] || is_noop_transpose(graph, node, ops::Layout::row_major))
        continue;
      if (convolves(node) || spreads_over_image(graph, node) || std::ranges::any_of(node.inputs, has_layout) ||
          is_noop_transpose(graph, node, layout)) {
        tensor.layout = layout;
      }
    }
  }
}

}  // namespace optally::runtime
