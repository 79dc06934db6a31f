#pragma once

// What ordinary CUDA programs use beyond what the back end does.

#include <algorithm>
#include <utility>

#include "tests/emulator/cuda_cpp.hpp"

using std::max;
using std::min;

inline cudaError_t last_launch_error = cudaSuccess;

/// `kernel<<<grid, block>>>(...)` is rewritten to `launcher(kernel, grid, block)(...)`.
template <class... Parameters>
auto launcher(void (*kernel)(Parameters...), dim3 grid, dim3 block) {
  return [=](Parameters... arguments) {
    void* addresses[] = {&arguments..., nullptr};
    cudaSetDevice(0);
    last_launch_error = cudaLaunchKernel(kernel, grid, block, addresses, 0, nullptr);
  };
}

cudaError_t cudaGetLastError() { return std::exchange(last_launch_error, cudaSuccess); }

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return status != cudaSuccess ? status : cudaDeviceSynchronize();
}
