#include "runtime/load/sequences.hpp"

#include "ops/core/operation.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/load.hpp"
#include "runtime/load/rewrite.hpp"

namespace optally::runtime {
namespace {

ops::Tensor known_input(const onnx::NodeProto& node, int index, const char* role, const Scope& scope) {
  ops::Tensor tensor = scope.tensor(node.input(index));
  ops::require(tensor.data != nullptr, "its {} must be constant, or an input given with --input", role);
  return tensor;
}

/// A negative position counts from the back. `highest` is the last valid one, and the default.
int64_t position(const onnx::NodeProto& node, int index, int64_t length, int64_t highest, const Scope& scope) {
  int64_t given = highest;
  if (has_input(node, index)) {
    const ops::Tensor tensor = known_input(node, index, "position", scope);
    ops::require(tensor.elements() == 1, "its position must be one number");
    given = tensor.values<int64_t>()[0];
  }
  ops::require(given >= -length && given <= highest, "position {} is outside a sequence of length {}", given, length);
  return given < 0 ? given + length : given;
}

/// A list of sizes, or one size for all parts but the last.
ops::Shape part_sizes(const onnx::NodeProto& node, int64_t whole, const Scope& scope) {
  int64_t each = 1;
  if (has_input(node, 1)) {
    const ops::Tensor split = known_input(node, 1, "split", scope);
    if (split.rank() > 0) return split.values<int64_t>();
    each = split.values<int64_t>()[0];
    ops::require(each > 0, "its split must be positive");
  }
  ops::require(whole / each <= max_nodes, "it is past the limit of {} parts", max_nodes);
  ops::Shape sizes(whole / each, each);
  if (whole % each != 0) sizes.push_back(whole % each);
  return sizes;
}

Scope::Names split_to_sequence(const onnx::NodeProto& node, Scope& scope) {
  const ops::Tensor x = scope.tensor(node.input(0));
  const int64_t axis = ops::from_front(integer_attribute(node, "axis", 0), x);
  const ops::Shape sizes = part_sizes(node, x.shape[axis], scope);
  if (sizes.empty()) return {};
  Scope::Names parts =
      scope.emit_several("Split", {node.input(0), scope.list(sizes)}, {{"axis", {axis}}}, sizes.size());
  if (!has_input(node, 1) && integer_attribute(node, "keepdims", 1) == 0) {
    for (std::string& part : parts) part = scope.emit("Squeeze", {part, scope.list({axis})});
  }
  return parts;
}

void concat_from_sequence(const onnx::NodeProto& node, Scope::Names parts, Scope& scope) {
  ops::require(!parts.empty(), "its sequence is empty");
  const int64_t axis = integer_attribute(node, "axis", 0);
  if (integer_attribute(node, "new_axis", 0) != 0) {
    for (std::string& part : parts) part = scope.emit("Unsqueeze", {part, scope.list({axis})});
  }
  scope.emit("Concat", parts, {{"axis", {axis}}}, node.output(0));
}

}  // namespace

const Scope::Names& Sequences::at(const std::string& name) const {
  ops::require(contains(name), "its input '{}' is not a sequence", name);
  return lists_.at(name);
}

void Sequences::define(const std::string& name, Scope::Names tensors) {
  // Each SequenceInsert copies its list, so a long chain of them is quadratic.
  constexpr size_t most_entries = 4'000'000;
  entries_ += tensors.size();
  ops::require(entries_ <= most_entries, "the sequences together are past the limit of {} tensors", most_entries);
  lists_[name] = std::move(tensors);
}

bool Sequences::fold(const onnx::NodeProto& node, Scope& scope) {
  const std::string& type = node.op_type();
  if (type == "SequenceEmpty" || type == "SequenceConstruct") {
    define(node.output(0), {node.input().begin(), node.input().end()});
  } else if (type == "SplitToSequence") {
    define(node.output(0), split_to_sequence(node, scope));
  } else if (type == "Identity" && contains(node.input(0))) {
    define(node.output(0), at(node.input(0)));
  } else if (type == "SequenceInsert") {
    Scope::Names list = at(node.input(0));
    list.insert(list.begin() + position(node, 2, std::ssize(list), std::ssize(list), scope), node.input(1));
    define(node.output(0), std::move(list));
  } else if (type == "SequenceErase") {
    Scope::Names list = at(node.input(0));
    list.erase(list.begin() + position(node, 1, std::ssize(list), std::ssize(list) - 1, scope));
    define(node.output(0), std::move(list));
  } else if (type == "SequenceAt") {
    const Scope::Names& list = at(node.input(0));
    const std::string tensor = list[position(node, 1, std::ssize(list), std::ssize(list) - 1, scope)];
    scope.emit("Identity", {tensor}, {}, node.output(0));
  } else if (type == "SequenceLength") {
    const ops::Tensor length = ops::make_scalar(ops::DType::int64, at(node.input(0)).size());
    scope.emit("Identity", {scope.constant(length)}, {}, node.output(0));
  } else if (type == "ConcatFromSequence") {
    concat_from_sequence(node, at(node.input(0)), scope);
  } else {
    return false;
  }
  return true;
}

}  // namespace optally::runtime
