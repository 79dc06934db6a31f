#include "runtime/checks/extremes.hpp"

#include <algorithm>

#include "ops/cpu/backend.hpp"

namespace optally::runtime {

Extremes find_extremes(const ops::Tensor& tensor) {
  if (info(tensor.dtype).kind != 'f' || tensor.elements() == 0) return {};
  const ops::Tensor flat{tensor.dtype, {tensor.elements()}, ops::Layout::row_major, tensor.data};
  const ops::Tensor no = ops::make_scalar(ops::DType::int64, 0);
  const auto reduce = [&](const char* type) {
    const ops::Operation operation{type, {{"keepdims", no}, {"noop_with_empty_axes", no}}, {flat}, {{flat.dtype, {}}}};
    return ops::cpu::evaluate(operation)[0].values<double>()[0];
  };
  return {reduce("ReduceMin"), reduce("ReduceMax")};
}

const Value* find_non_finite(const std::vector<Value>& values) {
  const auto is_finite = [](const Value& value) { return find_extremes(value.tensor).is_finite(); };
  const auto found = std::ranges::find_if_not(values, is_finite);
  return found == values.end() ? nullptr : &*found;
}

}  // namespace optally::runtime
