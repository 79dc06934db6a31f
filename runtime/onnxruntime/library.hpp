#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>

namespace optally::runtime::ort {

struct Library {
  std::string path;
  std::string version;
  const OrtApi* api = nullptr;
};

/// Loads it on the first call, for good. Throws DeviceError if it is missing or too old.
const Library& library();

inline const OrtApi& api() { return *library().api; }

/// Throws ONNX Runtime's message unless a call succeeded: as DeviceError if a provider failed or memory ran out.
void check(OrtStatus* status);

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Calls a function of the API whose last parameter gets the result, and returns that.
template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

/// The same for a new object, which `release` frees.
template <class T, class Function, class... Arguments>
Owned<T> create(void (*release)(T*), Function function, Arguments... arguments) {
  return {get<T*>(function, arguments...), release};
}

/// The same for a string, from a function whose last parameter before the result is an allocator.
template <class Function, class... Arguments>
std::string get_text(Function function, Arguments... arguments) {
  auto* const allocator = get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
  char* const text = get<char*>(function, arguments..., allocator);
  std::string copy = text;
  allocator->Free(allocator, text);
  return copy;
}

}  // namespace optally::runtime::ort
