// Kernels with one planted fault each, and one without. test_emulator.py says what the emulated device must notice.
#include <cstdio>
#include <span>
#include <string>

namespace {

constexpr int threads = 64;

__global__ void sound(float* sums) {
  __shared__ float of_warps[2];
  auto sum = static_cast<float>(threadIdx.x);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
  __syncthreads();
  sums[threadIdx.x] = of_warps[0] + of_warps[1];
}

__global__ void missing_barrier(float* sums) {
  __shared__ float values[threads];
  values[threadIdx.x] = static_cast<float>(threadIdx.x);
  sums[threadIdx.x] = 0;
  for (const float value : values) sums[threadIdx.x] += value;
}

__global__ void divergent_barrier(float*) {
  if (threadIdx.x < 40) __syncthreads();
}

__global__ void two_barriers(float*) {
  if (threadIdx.x < 32) __syncthreads();
  if (threadIdx.x >= 32) __syncthreads();
}

__global__ void absent_lane(float* values) {
  if (threadIdx.x % 32 != 5) values[threadIdx.x] = __shfl_xor_sync(~0U, 1.F, 1);
}

__global__ void narrow_mask(float* values) {
  if (threadIdx.x < 16) values[threadIdx.x] = __shfl_xor_sync(0xffff, 1.F, 16);
}

__global__ void misaligned(float* values) {
  *reinterpret_cast<float4*>(values + 1) = *reinterpret_cast<float4*>(values);
}

__global__ void overrun(float* values) { values[threadIdx.x + 1] = 0; }

}  // namespace

/// Prints the launch's status, and each thread's result. The last argument is the fault.
int main(int argc, char** argv) {
  const std::string fault = argv[argc - 1];
  const std::map<std::string, void (*)(float*)> kernels{{"missing_barrier", missing_barrier},
                                                        {"divergent_barrier", divergent_barrier},
                                                        {"two_barriers", two_barriers},
                                                        {"absent_lane", absent_lane},
                                                        {"narrow_mask", narrow_mask},
                                                        {"misaligned", misaligned},
                                                        {"overrun", overrun}};
  float* device = nullptr;
  float* host = nullptr;
  cudaMalloc(&device, threads * sizeof(float));
  cudaMallocHost(&host, threads * sizeof(float));
  void* arguments[] = {&device};
  const auto kernel = kernels.contains(fault) ? kernels.at(fault) : sound;
  const cudaError_t status =
      cudaLaunchKernel(kernel, 1, fault == "large_block" ? 1025 : threads, arguments, 0, nullptr);
  std::puts(cudaGetErrorName(status));
  cudaMemcpyAsync(host, device, threads * sizeof(float), cudaMemcpyDeviceToHost);
  if (fault != "missing_wait") cudaDeviceSynchronize();
  for (const float value : std::span(fault == "host_access" ? device : host, threads)) std::printf("%g\n", value);
}
