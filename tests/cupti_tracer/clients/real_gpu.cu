#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/cupti_tracer/clients/gpu.hpp"

namespace {

constexpr size_t buffer_bytes = 1 << 20;
void* device_buffer = nullptr;
void* host_buffer = nullptr;
cudaEvent_t event = nullptr;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(3);
}

__device__ void spin(int microseconds) {
  const auto now = [] {
    uint64_t nanos = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
    return nanos;
  };
  for (const uint64_t end = now() + uint64_t{1000} * microseconds; now() < end;) {
  }
}

}  // namespace

extern "C" __global__ void alpha(int microseconds) { spin(microseconds); }
extern "C" __global__ void beta(int microseconds) { spin(microseconds); }

namespace gpu {

void initialize() {
  check(cudaMalloc(&device_buffer, buffer_bytes));
  check(cudaMallocHost(&host_buffer, buffer_bytes));
  check(cudaEventCreate(&event));
}

void launch(Kernel kernel, int microseconds) {
  void* arguments[] = {&microseconds};
  check(cudaLaunchKernel(kernel == Kernel::alpha ? alpha : beta, 1, 1, arguments, 0, cudaStreamPerThread));
}

void upload(size_t bytes) {
  check(cudaMemcpyAsync(device_buffer, host_buffer, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread));
}

void clear(size_t bytes) { check(cudaMemsetAsync(device_buffer, 0, bytes, cudaStreamPerThread)); }

void query() {
  int device = 0;
  check(cudaGetDevice(&device));
  check(cudaEventQuery(event));
  if (const cudaError_t status = cudaStreamQuery(cudaStreamPerThread); status != cudaErrorNotReady) check(status);
}

void synchronize() { check(cudaDeviceSynchronize()); }

void set_profiler(bool on) { check(on ? cudaProfilerStart() : cudaProfilerStop()); }

std::function<void()> capture(const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
  work();
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  return [executable] { check(cudaGraphLaunch(executable, cudaStreamPerThread)); };
}

}  // namespace gpu
