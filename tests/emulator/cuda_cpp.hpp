#pragma once

// CUDA C++ for the host's compiler. It is included ahead of each source file that nvcc would compile.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// CUDA's and the standard headers come first, so that they see an ordinary compiler.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>
#include <variant>

#include "tests/emulator/device.hpp"
#include "tests/emulator/threads.hpp"

#define __CUDACC__ 1
#define __CUDA_ARCH__ 900

// Blocks run one after the other, so they can share one variable.
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)

inline const uint3& threadIdx = optally::test::emulator::running.thread;
inline const uint3& blockIdx = optally::test::emulator::running.block;
inline const dim3& blockDim = optally::test::emulator::running.block_size;
inline const dim3& gridDim = optally::test::emulator::running.grid_size;

inline void __syncthreads(std::source_location where = std::source_location::current()) {
  optally::test::emulator::barrier(where);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = optally::test::emulator::shuffle_xor(mask, bits, lane_mask);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// As documented, a huge divisor gives zero.
inline float __fdividef(float x, float y) { return std::abs(y) > 0x1p126F ? x * 0 : x / y; }

/// More specialised than CUDA's own overload, which forgets the parameters' types.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments, size_t,
                             cudaStream_t stream) {
  using namespace optally::test::emulator;
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "older drivers take no more than 4 KiB of parameters");
  const auto copies = [&]<size_t... I>(std::index_sequence<I...>) {
    return std::tuple(*static_cast<Parameters*>(arguments[I])...);
  }(std::index_sequence_for<Parameters...>());
  const char* const name = symbol_of(reinterpret_cast<const void*>(kernel));
  return launch(name, grid, block, stream, [=] { run_grid(name, grid, block, [&] { std::apply(kernel, copies); }); });
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
