// The part of the stand-in libcuda that optally, cuDNN and NVRTC look up.
#include "tests/cupti_tracer/stand_in/driver.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

bool is_in_nvrtc(const void* address) {
  Dl_info module;
  return dladdr(address, &module) != 0 && std::strstr(module.dli_fname, "libnvrtc") != nullptr;
}

}  // namespace

CUresult cuInit(unsigned) {
  // NVRTC goes on to call undocumented functions of a driver that starts, and compiles well without one.
  if (is_in_nvrtc(__builtin_return_address(0))) return CUDA_ERROR_STUB_LIBRARY;
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && *visible == '\0') return CUDA_ERROR_NO_DEVICE;
  stand_in::initialize();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const char* const chosen = std::getenv("OPTALLY_EMULATED_SM");
  const int capability = chosen != nullptr ? std::stoi(chosen) : 90;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) {
    *value = capability / 10;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
    *value = capability % 10;
  } else {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "%s", stand_in::device_name);
  return CUDA_SUCCESS;
}
