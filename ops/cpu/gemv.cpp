#include <algorithm>

#include "ops/backend/epilogue.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/onednn.hpp"
#include "ops/geometry/gemm.hpp"
#include "ops/kernels/device.hpp"

namespace optally::ops::cpu {
namespace {

constexpr int lanes = 8;
using Lanes = float __attribute__((vector_size(lanes * sizeof(float)), aligned(alignof(float))));

/// y = matrix x + bias, for a row-major matrix.
struct Gemv {
  const float* matrix;
  const float* x;
  const float* bias;  ///< May be null.
  float* y;
  int64_t columns;  ///< A multiple of `lanes`.
};

/// A core fetches from memory fastest if its prefetcher follows a few long streams. So the rows are read as several
/// distant runs, side by side.
OPTALLY_VECTORIZED void multiply_rows(const Gemv gemv, int64_t begin, int64_t end) {
  constexpr int runs = 4;
  const int64_t run_length = kernels::divide_up(end - begin, runs);
  for (int64_t first = begin; first < begin + run_length; ++first) {
    const auto row = [&](int run) { return std::min(first + run * run_length, end - 1); };
    Lanes sums[runs] = {};
    for (int64_t column = 0; column < gemv.columns; column += lanes) {
#pragma GCC unroll runs
      for (int run = 0; run < runs; ++run) {
        const float* const weights = gemv.matrix + row(run) * gemv.columns + column;
        sums[run] += *reinterpret_cast<const Lanes*>(weights) * *reinterpret_cast<const Lanes*>(gemv.x + column);
      }
    }
    for (int run = 0; run < runs; ++run) {
      float sum = gemv.bias != nullptr ? gemv.bias[row(run)] : 0;
      for (int i = 0; i < lanes; ++i) sum += sums[run][i];
      gemv.y[row(run)] = sum;
    }
  }
}

}  // namespace

std::optional<Kernel> gemv_kernel(const Operation& operation) {
  constexpr int64_t min_columns = 256;  // Each row ends with a sum across a vector's lanes.
  const Gemm gemm = gemm_of(operation);
  const Tensor& b = operation.inputs[1];
  const bool is_linear_layer = b.data && b.dtype == DType::float32 && gemm.alpha == 1 && gemm.beta == 0;
  if (!is_linear_layer || gemm.m != 1 || !gemm.batch.empty()) return std::nullopt;
  if (gemm.k < min_columns || gemm.k % lanes != 0) return std::nullopt;

  const Description wanted = describe({gemm.n, gemm.k}, DataType::f32);
  const Description given = gemm.transpose_b ? wanted : Description({gemm.n, gemm.k}, DataType::f32, Shape{1, gemm.n});
  const std::shared_ptr<void> matrix = packed(b.data.get(), given, wanted);
  const auto launch = [=](const Buffers& buffers) {
    const Gemv gemv{static_cast<const float*>(matrix.get()), buffers.input<float>(0),
                    gemm.bias ? buffers.input<float>(2) : nullptr, buffers.output<float>(), gemm.k};
    parallel_for(gemm.n, gemm.n * gemm.k, [&](int64_t begin, int64_t end) { multiply_rows(gemv, begin, end); });
  };
  return with_epilogue({.launch = launch, .packed_inputs = {1}, .packed_bytes = b.bytes()}, operation, 0, own_kernel);
}

}  // namespace optally::ops::cpu
