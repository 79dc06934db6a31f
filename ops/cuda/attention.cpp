#include <algorithm>

#include "ops/backend/epilogue.hpp"
#include "ops/core/error.hpp"
#include "ops/cuda/planner.hpp"

namespace optally::ops::cuda {
namespace {

/// cuDNN's kernels use 16-byte accesses, and it does not check that addresses are aligned for them.
constexpr int64_t vector_elements = 8;

/// The stride of an axis of size 1 means nothing, but cuDNN checks it like the others.
Strided tidied(Strided view) {
  int64_t extent = 1;
  for (size_t axis = 0; axis < 4; ++axis) {
    if (view.shape[axis] > 1) extent = std::max(extent, view.shape[axis] * view.strides[axis]);
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (view.shape[axis] == 1) view.strides[axis] = extent;
  }
  return view;
}

bool starts_aligned(const Strided& view) { return view.offset % vector_elements == 0 && view.strides[3] == 1; }

bool rows_are_aligned(const Strided& view) {
  return starts_aligned(view) && std::all_of(view.strides.begin(), view.strides.end() - 1, [](int64_t stride) {
           return stride > 0 && stride % vector_elements == 0;
         });
}

/// The documented shapes of a bias have a row for each query, so a single row is repeated with a stride of zero.
Strided bias_view(const Strided& mask, int64_t queries) {
  Strided view = tidied(mask);
  if (view.shape[2] != queries) view.strides[2] = 0;
  view.shape[2] = queries;
  return view;
}

}  // namespace

Kernel attention(Planner& planner, const Operation& operation) {
  const Attention given = attention_of(operation);
  if (given.k.shape[1] != given.q.shape[1] || given.v.shape[1] != given.q.shape[1]) {
    throw DeviceError("keys and values must have a head for each head of the queries");
  }
  CudnnGraph graph{.dtype = operation.outputs[0].dtype,
                   .head = CudnnGraph::Attend{given.scale},
                   .inputs = {{0, tidied(given.q)}, {1, tidied(given.k)}, {2, tidied(given.v)}},
                   .output = tidied(given.y)};
  const bool readable = std::ranges::all_of(graph.inputs, rows_are_aligned, &CudnnGraph::Input::view) &&
                        (!given.mask || starts_aligned(*given.mask));
  // The kernels are known to mishandle a single key.
  if (graph.dtype == DType::float32 || given.k.shape[2] < 2 || !readable || !rows_are_aligned(graph.output)) {
    throw DeviceError("cuDNN's attention needs 16-bit floats, two keys or more, and rows aligned to 16 bytes");
  }
  if (given.mask && given.zero_masked_rows && cudnnGetVersion() < 91002) {
    throw DeviceError("before 9.10.2, cuDNN may give NaN for a query whose keys are all masked");
  }
  if (given.mask) graph.inputs.push_back({3, bias_view(*given.mask, given.q.shape[2])});
  return with_epilogue(planner.cudnn.kernel(graph), operation, 0,
                       [&](const Operation& rest) { return own_kernel(planner.context, rest); });
}

}  // namespace optally::ops::cuda
