#include "cupti_tracer/cupti/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "cupti_tracer/cupti/driver.hpp"

namespace optally::tracer {

std::string Cupti::path() const {
  link_map* module = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&module)) == 0 ? module->l_name : "libcupti";
}

uint32_t Cupti::version() const {
  uint32_t version = 0;
  get_version(&version);
  return version;
}

std::vector<std::pair<CUpti_CallbackId, std::string_view>> Cupti::apis(CUpti_CallbackDomain domain) const {
  constexpr CUpti_CallbackId most_ids = 2048;
  std::vector<std::pair<CUpti_CallbackId, std::string_view>> found;
  for (CUpti_CallbackId id = 1; id < most_ids; ++id) {
    const char* text = nullptr;
    if (get_callback_name(domain, id, &text) != CUPTI_SUCCESS || text == nullptr) continue;
    const std::string_view name = text;
    found.emplace_back(id, name.substr(0, name.find('_', 2)));
  }
  return found;
}

void* Cupti::find(const char* name, bool required) const {
  void* const function = dlsym(handle_, name);
  if (function == nullptr && required) throw std::runtime_error(std::string("this libcupti has no ") + name);
  return function;
}

std::string Cupti::describe(CUptiResult result) const {
  const char* name = nullptr;
  get_result_string(result, &name);
  return std::string(name != nullptr ? name : "error") + " (" + std::to_string(result) + "), with CUPTI API version " +
         std::to_string(version()) + " and a driver for " + cuda_release(driver_version_);
}

std::string Cupti::describe_failure(CUptiResult result, const char* function) const {
  return std::string(function) + " gave " + describe(result);
}

void Cupti::check(CUptiResult result, const char* function) const {
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw CuptiInUse("another tool, such as Nsight, cuda-gdb or a framework's profiler, is using CUPTI");
  }
  if (result != CUPTI_SUCCESS) throw std::runtime_error(describe_failure(result, function));
}

}  // namespace optally::tracer
