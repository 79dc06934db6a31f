#include "ops/geometry/gemm.hpp"

#include <algorithm>

#include "ops/backend/epilogue.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/post_ops.hpp"

namespace optally::ops::cpu {
namespace {

Description matrices(Shape shape, int64_t rows, int64_t columns, bool transposed, DataType type) {
  shape.insert(shape.end(), {rows, columns});
  Shape strides = row_major_strides(shape);
  if (transposed) std::ranges::copy(Shape{1, rows}, strides.end() - 2);
  return {shape, type, strides};
}

}  // namespace

Kernel gemm_kernel(const Operation& operation) {
  if (std::optional<Kernel> kernel = gemv_kernel(operation)) return std::move(*kernel);
  const Gemm gemm = gemm_of(operation);
  const auto a = [&](DataType type) { return matrices(gemm.a_batch, gemm.m, gemm.k, gemm.transpose_a, type); };
  const auto b = [&](DataType type) { return matrices(gemm.b_batch, gemm.k, gemm.n, gemm.transpose_b, type); };
  const auto y = [&](DataType type) { return matrices(gemm.batch, gemm.m, gemm.n, false, type); };
  Shape row(gemm.batch.size() + 2, 1);
  row.back() = gemm.n;

  const Tensor& result = operation.outputs[0];
  const DataType held = data_type(result.dtype);
  Fusable fusable{.arguments = {input(DNNL_ARG_SRC, 0, a(held)), input(DNNL_ARG_WEIGHTS, 1, b(held)),
                                output(DNNL_ARG_DST, 0, y(held))},
                  .alpha = gemm.alpha,
                  .beta = gemm.beta};
  if (gemm.bias) fusable.arguments.push_back(input(DNNL_ARG_BIAS, 2, describe(row, held)));
  fusable.describe = [&](DataType type, const dnnl::primitive_attr& attributes) {
    // A constant is rearranged only once, so oneDNN may choose its layout.
    const Description weights = operation.inputs[1].data ? any_layout(b(type).get_dims(), type) : b(type);
    return dnnl::matmul::primitive_desc(engine(), a(type), weights,
                                        gemm.bias ? describe(row, DataType::f32) : Description(), y(type), attributes,
                                        allow_empty);
  };
  fusable.view_operand = [&](const Tensor& operand) -> std::optional<Tensor> {
    if (operand.layout != Layout::row_major) return std::nullopt;
    if (operand.elements() == result.elements()) return Tensor{operand.dtype, y(held).get_dims()};
    if (operand.elements() == 1) return Tensor{operand.dtype, Shape(row.size(), 1)};
    if (operand.elements() == gemm.n && operand.shape.back() == gemm.n) return Tensor{operand.dtype, row};
    return std::nullopt;
  };
  return with_addend(fuse(fusable, operation), operation, own_kernel);
}

}  // namespace optally::ops::cpu
