#include <algorithm>

#include "runtime/passes/passes.hpp"
#include "runtime/passes/projections.hpp"
#include "runtime/passes/rearrangement.hpp"

namespace optally::runtime {
namespace {

using ops::Shape;
using ops::Strided;
using ops::Tensor;

struct Match {
  ops::Attention attention;
  std::vector<ValueId> inputs;
  Node* last;
};

Strided with_four_axes(Strided view) {
  view.strides.insert(view.strides.begin(), 4 - view.shape.size(), 0);
  view.shape.insert(view.shape.begin(), 4 - view.shape.size(), 1);
  // Libraries look at the strides of unit axes too.
  for (int axis = 2; axis >= 0; --axis) {
    if (view.shape[axis] == 1) view.strides[axis] = view.shape[axis + 1] * view.strides[axis + 1];
  }
  return view;
}

/// The node that writes `id`, unless something else reads it too.
const Node* private_producer(const GraphEditor& editor, ValueId id) {
  return editor.sole_reader(id) != nullptr ? editor.producer(id) : nullptr;
}

/// Walks back from a softmax's input, through a scaling, to the MatMul of queries and keys.
const Node* find_scores(const GraphEditor& editor, ValueId id, float& scale) {
  const Node* const node = private_producer(editor, id);
  if (node == nullptr || node->definition->type == "MatMul") return node;
  const auto scaling = scaling_of(editor, *node);
  const Node* const scores = scaling ? private_producer(editor, scaling->input) : nullptr;
  if (scores == nullptr || scores->definition->type != "MatMul") return nullptr;
  scale = scaling->factor;
  return scores;
}

/// Whether `choice` turns the NaNs of a wholly masked row into zeros, as PyTorch's exporters write it.
bool is_guard(const GraphEditor& editor, const Node& choice) {
  const Node* const test = editor.producer(choice.inputs[0], "IsNaN");
  return test != nullptr && test->inputs[0] == choice.inputs[2] && editor.scalar(choice.inputs[1]) == 0;
}

/// Absorbs a following Transpose into the output's strides, if it leaves the last axis in place.
void match_output(const GraphEditor& editor, Node& times_v, Match& match) {
  const Tensor& y = editor.tensor(times_v.outputs[0]);
  Shape strides = y.strides();
  match.last = &times_v;
  if (Node* const next = editor.sole_reader(times_v.outputs[0], "Transpose")) {
    const Shape order = editor.graph().operation(*next).integers("perm", {0});
    if (order.back() == y.rank() - 1) {
      const Shape written = editor.tensor(next->outputs[0]).strides();
      for (size_t axis = 0; axis < order.size(); ++axis) strides[order[axis]] = written[axis];
      match.last = next;
    }
  }
  match.attention.y = with_four_axes({y.shape, strides});
}

/// Matches an attention backwards from its last MatMul, of the softmax and the values. If `grouped`, it also takes
/// in the nodes that repeat the heads of keys and values.
std::optional<Match> match_attention(const GraphEditor& editor, Node& times_v, bool grouped) {
  const Node* const guard = editor.producer(times_v.inputs[0], "Where");
  const Node* const softmax = editor.producer(guard != nullptr ? guard->inputs[2] : times_v.inputs[0], "Softmax");
  if (softmax == nullptr || (guard != nullptr && !is_guard(editor, *guard))) return std::nullopt;
  const ValueId probabilities = softmax->outputs[0];
  const bool shared =
      editor.is_output(probabilities) || editor.readers(probabilities).size() > (guard != nullptr ? 2 : 1);
  if (shared || editor.sole_reader(times_v.inputs[0]) == nullptr) return std::nullopt;
  const Tensor& weights = editor.tensor(times_v.inputs[0]);
  const int64_t rank = weights.rank();
  if (rank < 3 || rank > 4 || weights.elements() == 0 || !is_fp32_or_half(weights.dtype)) return std::nullopt;
  if (editor.graph().operation(*softmax).axis() != rank - 1) return std::nullopt;

  Match match{.attention = {.zero_masked_rows = guard != nullptr}};
  std::optional<ValueId> mask;
  const Node* scores = find_scores(editor, softmax->inputs[0], match.attention.scale);
  if (const Node* const sum = private_producer(editor, softmax->inputs[0]);
      sum != nullptr && sum->definition->type == "Add") {
    for (size_t i = 0; i < 2 && scores == nullptr; ++i) {
      scores = find_scores(editor, sum->inputs[i], match.attention.scale);
      mask = sum->inputs[1 - i];
    }
  }
  if (scores == nullptr || scores->inputs.size() + times_v.inputs.size() > 4) return std::nullopt;
  if (editor.tensor(scores->outputs[0]).shape != weights.shape) return std::nullopt;
  for (const ValueId id : {scores->inputs[0], scores->inputs[1], times_v.inputs[1]}) {
    const Shape& shape = editor.tensor(id).shape;
    if (std::ssize(shape) != rank || ops::product(shape) == 0) return std::nullopt;
    if (!std::equal(shape.begin(), shape.end() - 2, weights.shape.begin())) return std::nullopt;
  }

  const std::optional<int64_t> repeated = grouped ? std::optional(rank - 3) : std::nullopt;
  const Rearrangement q = trace_back(editor, scores->inputs[0], rank - 1, /*scaled=*/true);
  Rearrangement k = trace_back(editor, scores->inputs[1], rank - 2, /*scaled=*/true, repeated);
  const Rearrangement v = trace_back(editor, times_v.inputs[1], rank - 1, /*scaled=*/false, repeated);
  for (Shape* each : {&k.view.shape, &k.view.strides}) std::swap((*each)[rank - 1], (*each)[rank - 2]);
  match.attention.q = with_four_axes(q.view);
  match.attention.k = with_four_axes(k.view);
  match.attention.v = with_four_axes(v.view);
  match.attention.scale *= q.scale * k.scale;
  match.inputs = {q.source, k.source, v.source};
  if (mask) {
    const Tensor& added = editor.tensor(*mask);
    if (added.rank() == 0 || added.shape.back() != weights.shape.back()) return std::nullopt;
    match.attention.mask = with_four_axes({added.shape, added.strides()});
    match.inputs.push_back(*mask);
  }
  match_output(editor, times_v, match);
  return match;
}

/// False if the back end has no kernel for it.
bool fuse(GraphEditor& editor, const Match& match, ops::Backend& backend, std::optional<ops::DType> precision) {
  ops::Operation operation{"FusedAttention", attributes_of(match.attention)};
  const auto as_run = [&](ValueId id) {
    return Tensor{precision.value_or(editor.tensor(id).dtype), editor.tensor(id).shape};
  };
  std::ranges::transform(match.inputs, std::back_inserter(operation.inputs), as_run);
  operation.outputs = {as_run(match.last->outputs[0])};
  if (!backend.fuses(operation)) return false;
  editor.replace(*match.last, operation.type, std::move(operation.attributes), match.inputs);
  merge_projections(editor, *match.last);
  absorb_row_transposes(editor, *match.last);
  return true;
}

}  // namespace

void fuse_attention(Graph& graph, ops::Backend& backend, std::optional<ops::DType> precision) {
  GraphEditor editor(graph);
  for (Node& node : editor.nodes()) {
    if (node.definition->type != "MatMul") continue;
    for (const bool grouped : {true, false}) {
      const std::optional<Match> match = match_attention(editor, node, grouped);
      if (!match || fuse(editor, *match, backend, precision)) break;
    }
  }
}

}  // namespace optally::runtime
