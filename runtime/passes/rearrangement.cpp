#include "runtime/passes/rearrangement.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

namespace optally::runtime {
namespace {

using ops::Shape;

/// Where a tensor's elements lie in another's memory. An axis is a list of sub-axes, outermost first, because exporters
/// merge axes that have no common stride, and later split them again.
class Arrangement {
 public:
  explicit Arrangement(const ops::Tensor& tensor) : axes_{{{tensor.elements(), 1}}} { reshape(tensor.shape); }

  bool reshape(const Shape& shape) {
    std::deque<SubAxis> sub_axes;
    for (const SubAxis& sub_axis : axes_ | std::views::join) {
      if (!sub_axes.empty() && sub_axes.back().stride == sub_axis.size * sub_axis.stride) {
        sub_axes.back() = {sub_axes.back().size * sub_axis.size, sub_axis.stride};
      } else if (sub_axis.size > 1) {
        sub_axes.push_back(sub_axis);
      }
    }
    axes_.clear();
    for (int64_t size : shape) {
      for (axes_.emplace_back(); size > 1;) {
        SubAxis& sub_axis = sub_axes.front();
        const int64_t taken = std::min(size, sub_axis.size);
        if (size % taken != 0 || sub_axis.size % taken != 0) return false;
        sub_axis.size /= taken;
        size /= taken;
        axes_.back().push_back({taken, sub_axis.size * sub_axis.stride});
        if (sub_axis.size == 1) sub_axes.pop_front();
      }
    }
    return true;
  }

  void transpose(const Shape& order) {
    std::vector<std::vector<SubAxis>> permuted;
    for (const int64_t axis : order) permuted.push_back(axes_[axis]);
    axes_ = std::move(permuted);
  }

  bool narrow(int64_t axis, int64_t start, int64_t length) {
    if (axes_[axis].size() != 1) return axes_[axis].empty();
    offset_ += start * axes_[axis][0].stride;
    axes_[axis][0].size = length;
    return true;
  }

  void broadcast(const Shape& shape) {
    axes_.insert(axes_.begin(), shape.size() - axes_.size(), {});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      std::erase_if(axes_[axis], [](const SubAxis& sub_axis) { return sub_axis.size == 1; });
      if (axes_[axis].empty() && shape[axis] > 1) axes_[axis].push_back({shape[axis], 0});
    }
  }

  /// Nothing unless each axis has one stride, and repeats nothing. Along `repeating_axis` each element may come several
  /// times in a row, and the result has it once.
  std::optional<ops::Strided> strided(std::optional<int64_t> repeating_axis) const {
    ops::Strided result{.offset = offset_};
    for (int64_t axis = 0; std::vector<SubAxis> sub_axes : axes_) {
      if (axis++ == repeating_axis && !sub_axes.empty() && sub_axes.back().stride == 0) sub_axes.pop_back();
      if (sub_axes.size() > 1 || (sub_axes.size() == 1 && sub_axes[0].stride == 0)) return std::nullopt;
      result.shape.push_back(sub_axes.empty() ? 1 : sub_axes[0].size);
      result.strides.push_back(sub_axes.empty() ? 1 : sub_axes[0].stride);
    }
    return result;
  }

 private:
  struct SubAxis {
    int64_t size;
    int64_t stride;
  };

  std::vector<std::vector<SubAxis>> axes_;
  int64_t offset_ = 0;
};

bool rearranges(const GraphEditor& editor, const Node& node) {
  const std::string_view type = node.definition->type;
  const bool picks =
      type == "Gather" && editor.is_constant(node.inputs[1]) && editor.tensor(node.inputs[1]).elements() == 1;
  return node.definition->view || type == "Transpose" || type == "Split" || type == "Expand" || picks;
}

/// Takes the arrangement of a node's input to that of its output `id`. False if it has none.
bool follow(const GraphEditor& editor, ValueId id, Arrangement& arrangement) {
  const Node& node = *editor.producer(id);
  const ops::Operation operation = editor.graph().operation(node);
  if (operation.type == "Transpose") {
    Shape reversed(operation.inputs[0].rank());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    arrangement.transpose(operation.integers("perm", reversed));
  } else if (operation.type == "Expand") {
    arrangement.broadcast(editor.tensor(id).shape);
  } else if (operation.type == "Split") {
    const int64_t axis = operation.axis();
    int64_t start = 0;
    for (size_t i = 0; node.outputs[i] != id; ++i) start += operation.outputs[i].shape[axis];
    if (!arrangement.narrow(axis, start, editor.tensor(id).shape[axis])) return false;
  } else if (operation.type == "Gather") {
    const int64_t index = operation.inputs[1].values<int64_t>()[0];
    const int64_t axis = operation.axis();
    if (!arrangement.narrow(axis, index < 0 ? index + operation.inputs[0].shape[axis] : index, 1)) return false;
  }
  return arrangement.reshape(editor.tensor(id).shape);
}

}  // namespace

std::optional<Scaling> scaling_of(const GraphEditor& editor, const Node& node) {
  const std::string_view type = node.definition->type;
  if ((type != "Mul" && type != "Div") || !node.epilogue.empty()) return std::nullopt;
  if (const auto number = editor.scalar(node.inputs[1]))
    return Scaling{type == "Mul" ? *number : 1 / *number, node.inputs[0]};
  if (const auto number = editor.scalar(node.inputs[0]); number && type == "Mul")
    return Scaling{*number, node.inputs[1]};
  return std::nullopt;
}

Rearrangement trace_back(const GraphEditor& editor, ValueId id, int64_t inner_axis, bool scaled,
                         std::optional<int64_t> repeating_axis) {
  constexpr size_t longest_path = 32;
  const ops::Tensor& wanted = editor.tensor(id);
  Rearrangement best{id, {wanted.shape, wanted.strides()}};
  std::deque<ValueId> path;
  float scale = 1;
  for (const Node* node = editor.producer(id); node != nullptr && path.size() < longest_path;
       node = editor.producer(id)) {
    path.push_front(id);
    if (const auto scaling = scaled ? scaling_of(editor, *node) : std::nullopt) {
      scale *= scaling->factor;
      id = scaling->input;
    } else if (rearranges(editor, *node)) {
      id = node->inputs[0];
    } else {
      break;
    }
    Arrangement arrangement(editor.tensor(id));
    if (!std::ranges::all_of(path, [&](ValueId each) { return follow(editor, each, arrangement); })) continue;
    const std::optional<ops::Strided> view = arrangement.strided(repeating_axis);
    if (view && view->strides[inner_axis] == 1) best = {id, *view, scale};
  }
  return best;
}

}  // namespace optally::runtime
