#include "cupti_tracer/cupti/subscription.hpp"

#include <cupti_runtime_cbid.h>

#include "cupti_tracer/guarded.hpp"

namespace optally::tracer {
namespace {

// The headers of early CUDA 12 releases lack these.
constexpr auto state_domain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId fatal_error = 1;
/// CUpti_StateData.
struct StateData {
  CUptiResult result;
  const char* message;
};

/// After any other result of cuStreamEndCapture, such as that for the wrong thread, the capture goes on.
bool ends_capture(CUresult result) {
  return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

}  // namespace

Subscription::Subscription(const Cupti& cupti, FailureLog& failures, GpuListener& listener,
                           std::function<void()> before_reset)
    : cupti_(cupti), failures_(failures), listener_(listener), before_reset_(std::move(before_reset)) {
  const CUpti_CallbackFunc on_event = [](void* self, auto domain, auto id, const void* data) {
    guarded([=] { static_cast<Subscription*>(self)->handle(domain, id, data); });
  };
  cupti_.check(cupti_.subscribe(&subscriber_, on_event, this), "cuptiSubscribe");
}

void Subscription::listen() {
  const std::map<std::string_view, DriverCall> wanted{{"cuProfilerStart", DriverCall::profiler_start},
                                                      {"cuProfilerStop", DriverCall::profiler_stop},
                                                      {"cuStreamBeginCapture", DriverCall::begin_capture},
                                                      {"cuStreamBeginCaptureToGraph", DriverCall::begin_capture},
                                                      {"cuStreamEndCapture", DriverCall::end_capture}};
  for (const auto& [id, name] : cupti_.apis(CUPTI_CB_DOMAIN_DRIVER_API)) {
    if (const auto call = wanted.find(name); call != wanted.end()) driver_calls_[id] = call->second;
  }

  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    failures_.check(cupti_.enable_callback(1, subscriber_, domain, id), "cuptiEnableCallback");
  };
  for (const auto& [id, call] : driver_calls_) enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
  if (cupti_.version() >= cupti_12_4) enable(state_domain, fatal_error);
}

void Subscription::handle(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    if (!saw_context_.exchange(true)) listener_.register_exit_handler();
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const void* const graph = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    handle_graph_node(id, *static_cast<const CUpti_GraphData*>(graph));
  } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    handle_driver_call(driver_calls_.at(id), *static_cast<const CUpti_CallbackData*>(data));
  } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    if (static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_ENTER) before_reset_();
  } else if (domain == state_domain) {
    handle_fatal_error(data);
  }
}

void Subscription::handle_fatal_error(const void* data) {
  if (dead_.exchange(true)) return;
  const auto& [result, message] = *static_cast<const StateData*>(data);
  const std::string detail = message != nullptr ? std::string(" It said: ") + message : "";
  failures_.note_missing_records("CUPTI stopped tracing after the fatal error " + cupti_.describe(result) + "." +
                                 detail);
}

void Subscription::handle_graph_node(CUpti_CallbackId id, const CUpti_GraphData& graph) {
  uint64_t node = 0;
  uint64_t original = 0;
  if (cupti_.get_graph_node_id(graph.node, &node) != CUPTI_SUCCESS) return;
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
    listener_.node_created(node);
  } else if (cupti_.get_graph_node_id(graph.originalNode, &original) == CUPTI_SUCCESS) {
    listener_.node_cloned(node, original);
  }
}

void Subscription::handle_driver_call(DriverCall call, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (call == DriverCall::profiler_stop) listener_.profiler_switched(false);
    return;
  }
  if (call == DriverCall::profiler_start) return listener_.profiler_switched(true);
  const auto result = [&] { return *static_cast<const CUresult*>(data.functionReturnValue); };
  if (call == DriverCall::begin_capture && result() == CUDA_SUCCESS) ++captures_;
  if (call != DriverCall::end_capture || !ends_capture(result())) return;
  // The capture may have begun before we subscribed.
  for (int open = captures_; open > 0 && !captures_.compare_exchange_weak(open, open - 1);) {
  }
}

}  // namespace optally::tracer
