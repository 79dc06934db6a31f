#pragma once

#include <cmath>

#include "runtime/graph/graph.hpp"

namespace optally::runtime {

/// A tensor's least and greatest element. A NaN anywhere makes both NaN.
struct Extremes {
  double low = 0;
  double high = 0;

  bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }
};

/// Zeros for a tensor that is empty or holds no floats.
Extremes find_extremes(const ops::Tensor& tensor);

/// The first value with a NaN or an infinity, or null.
const Value* find_non_finite(const std::vector<Value>& values);

}  // namespace optally::runtime
