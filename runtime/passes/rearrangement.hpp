#pragma once

#include "ops/geometry/attention.hpp"
#include "runtime/passes/editor.hpp"

namespace optally::runtime {

/// A value expressed as a strided, scaled view of an earlier one.
struct Rearrangement {
  ValueId source;
  ops::Strided view;  ///< With the value's shape, over the source's row-major memory.
  float scale = 1;
};

/// Looks back through reshapes, transposes, splits and the like, and if `scaled` through multiplications by a number,
/// to the earliest source of which `id` is a view with a dense `inner_axis`. At worst that is the value itself.
/// If the value repeats each element along `repeating_axis`, the view may have it once, and be shorter there.
Rearrangement trace_back(const GraphEditor& editor, ValueId id, int64_t inner_axis, bool scaled,
                         std::optional<int64_t> repeating_axis = std::nullopt);

struct Scaling {
  float factor;
  ValueId input;
};

/// Empty unless the node multiplies or divides a value by a constant scalar.
std::optional<Scaling> scaling_of(const GraphEditor& editor, const Node& node);

}  // namespace optally::runtime
