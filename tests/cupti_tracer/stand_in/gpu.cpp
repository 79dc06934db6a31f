// The scenarios' GPU, on the stand-in driver.
#include "tests/cupti_tracer/clients/gpu.hpp"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include "tests/cupti_tracer/stand_in/driver.hpp"

using stand_in::call;

void gpu::initialize() { stand_in::initialize(); }

void gpu::launch(Kernel kernel, int microseconds) {
  call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, {{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                          .name = kernel == Kernel::alpha ? "alpha" : "beta",
                                                          .nanos = uint64_t{1000} * microseconds}});
}

void gpu::upload(size_t bytes) {
  call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020, {{.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = bytes}});
}

void gpu::clear(size_t bytes) {
  call(CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020, {{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes}});
}

void gpu::query() {
  call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
  call(CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020);
  call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020);
}

void gpu::synchronize() {
  stand_in::wait();
  call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020);
}

void gpu::set_profiler(bool on) {
  stand_in::driver_call(on ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
}

std::function<void()> gpu::capture(const std::function<void()>& work) {
  stand_in::begin_capture();
  work();
  return [nodes = stand_in::instantiate(stand_in::end_capture())] {
    call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, nodes);
  };
}
