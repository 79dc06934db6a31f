#include "runtime/onnxruntime/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "ops/core/error.hpp"
#include "runtime/onnxruntime/find_library.hpp"

namespace optally::runtime::ort {
namespace {

/// That of ONNX Runtime 1.18, the first whose CUDA provider can turn TF32 off. Later releases serve it too.
constexpr uint32_t api_version = 18;

Library load_library() {
  const std::string path = find_library();
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = handle == nullptr ? nullptr : dlsym(handle, "OrtGetApiBase");
  if (entry == nullptr) throw ops::DeviceError(fmt::format("ONNX Runtime does not load: {}", dlerror()));
  const OrtApiBase* const base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  Library loaded{path, base->GetVersionString(), base->GetApi(api_version)};
  if (loaded.api == nullptr) {
    throw ops::DeviceError(
        fmt::format("{} is ONNX Runtime {}; install 1.{} or later", path, loaded.version, api_version));
  }
  return loaded;
}

}  // namespace

const Library& library() {
  static const Library loaded = load_library();
  return loaded;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, api().ReleaseStatus);
  std::string message = fmt::format("ONNX Runtime: {}", api().GetErrorMessage(status));
  message.erase(message.find_last_not_of(" \n") + 1);
  const OrtErrorCode code = api().GetErrorCode(status);
  // Most failures have the code ORT_FAIL, whatever their cause.
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  if (code == ORT_EP_FAIL || code == ORT_ENGINE_ERROR || says("Failed to allocate") || says("bad_alloc") ||
      says("CUDA failure") || says("CUDNN failure") || says("CUBLAS failure")) {
    throw ops::DeviceError(message);
  }
  throw std::runtime_error(message);
}

}  // namespace optally::runtime::ort
