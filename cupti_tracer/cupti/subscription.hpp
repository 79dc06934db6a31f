#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "cupti_tracer/cupti/failure_log.hpp"
#include "cupti_tracer/gpu_tracer.hpp"

namespace optally::tracer {

/// The process's one CUPTI subscription, and the few rare events that it listens for. None is on a launch's path.
class Subscription {
 public:
  /// Throws if another tool has subscribed. `before_reset` is called as the program is about to reset a device.
  Subscription(const Cupti& cupti, FailureLog& failures, GpuListener& listener, std::function<void()> before_reset);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() { cupti_.unsubscribe(subscriber_); }

  /// Events come from now on, on the threads where they happen.
  void listen();

  /// CUPTI has finalised itself after a fatal error, and calling it would start it again.
  bool dead() const { return dead_; }
  /// Whether a context has been created since listen().
  bool saw_context() const { return saw_context_; }
  /// Whether a stream is being captured into a graph.
  bool capturing() const { return captures_ > 0; }

 private:
  enum class DriverCall : uint8_t { profiler_start, profiler_stop, begin_capture, end_capture };

  void handle(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void handle_fatal_error(const void* data);
  void handle_graph_node(CUpti_CallbackId id, const CUpti_GraphData& graph);
  void handle_driver_call(DriverCall call, const CUpti_CallbackData& data);

  const Cupti& cupti_;
  FailureLog& failures_;
  GpuListener& listener_;
  std::function<void()> before_reset_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  /// Filled before any callback is enabled.
  std::map<CUpti_CallbackId, DriverCall> driver_calls_;
  std::atomic<bool> dead_ = false;
  std::atomic<bool> saw_context_ = false;
  std::atomic<int> captures_ = 0;
};

}  // namespace optally::tracer
