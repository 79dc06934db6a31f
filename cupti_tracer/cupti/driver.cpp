#include "cupti_tracer/cupti/driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace optally::tracer {
namespace {

template <class... Arguments>
bool call(const char* function, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* const address = driver != nullptr ? dlsym(driver, function) : nullptr;
  return address != nullptr && reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...) == CUDA_SUCCESS;
}

}  // namespace

int driver_version() {
  int version = 0;
  return call("cuDriverGetVersion", &version) ? version : 0;
}

std::string cuda_release(int version) {
  return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

bool driver_is_initialized() {
  int devices = 0;
  return call("cuDeviceGetCount", &devices);
}

void synchronize_contexts() {
  int devices = 0;
  if (!call("cuDeviceGetCount", &devices)) return;
  call("cuCtxSynchronize");
  for (int ordinal = 0; ordinal < devices; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    CUcontext context = nullptr;
    if (!call("cuDeviceGet", &device, ordinal) || !call("cuDevicePrimaryCtxGetState", device, &flags, &active) ||
        active == 0 || !call("cuDevicePrimaryCtxRetain", &context, device)) {
      continue;
    }
    if (call("cuCtxPushCurrent_v2", context)) {
      call("cuCtxSynchronize");
      call("cuCtxPopCurrent_v2", &context);
    }
    call("cuDevicePrimaryCtxRelease_v2", device);
  }
}

}  // namespace optally::tracer
