#include "cupti_tracer/cupti/enabled_kinds.hpp"

#include <algorithm>
#include <ranges>

#include "cupti_tracer/cupti/traced_kinds.hpp"

namespace optally::tracer {
namespace {

/// Queries that frameworks make around every launch or in a polling loop, and that cost less than a record of them.
constexpr auto frequent_queries = std::to_array<std::string_view>({
    "cudaGetDevice",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "__cudaPushCallConfiguration",
    "__cudaPopCallConfiguration",
    "cudaStreamIsCapturing",
    "cudaEventQuery",
    "cudaStreamQuery",
    "cuEventQuery",
    "cuStreamQuery",
    "cuCtxGetCurrent",
    "cuCtxGetDevice",
    "cuKernelGetAttribute",
    "cuKernelGetName",
    "cuDevicePrimaryCtxGetState",
    "cuGetProcAddress",
});

}  // namespace

std::vector<std::string> EnabledKinds::mute_queries() {
  std::vector<std::string> names;
  const auto find = [&](CUpti_CallbackDomain domain, CUpti_ActivityKind kind) {
    for (const auto& [id, name] : cupti_.apis(domain)) {
      if (std::ranges::find(frequent_queries, name) == frequent_queries.end()) continue;
      muted_.push_back({kind, id});
      names.emplace_back(name);
    }
  };
  if (cupti_.enable_runtime_api != nullptr) find(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_ACTIVITY_KIND_RUNTIME);
  if (cupti_.enable_driver_api != nullptr) find(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_ACTIVITY_KIND_DRIVER);
  return names;
}

void EnabledKinds::enable_all() {
  for (const CUpti_ActivityKind kind : traced_kinds) {
    if (enabled_.contains(kind)) continue;
    if (!failures_.check(cupti_.enable(kind), "cuptiActivityEnable", FailureLog::Effect::gpu_untraced)) {
      failed_to_enable_ = true;
      continue;
    }
    enabled_.insert(kind);
    // Enabling a kind unmutes all of its calls.
    for (const Muted& api : muted_) {
      if (api.kind == kind) mute(api);
    }
  }
}

void EnabledKinds::disable_all_but_kernels() {
  for (const CUpti_ActivityKind kind : std::views::reverse(traced_kinds)) {
    if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) disable(kind);
  }
}

void EnabledKinds::disable_kernels() {
  if (can_disable_kernels()) disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void EnabledKinds::mute(const Muted& api) {
  if (api.kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
    failures_.check(cupti_.enable_runtime_api(api.id, 0), "cuptiActivityEnableRuntimeApi");
  } else {
    failures_.check(cupti_.enable_driver_api(api.id, 0), "cuptiActivityEnableDriverApi");
  }
}

void EnabledKinds::disable(CUpti_ActivityKind kind) {
  if (enabled_.contains(kind) && failures_.check(cupti_.disable(kind), "cuptiActivityDisable")) enabled_.erase(kind);
}

}  // namespace optally::tracer
