#pragma once

// Stand-ins for libcuda and libcupti, which follow CUPTI's documentation and its known faults. They test the tracer's
// life cycle; nothing that they produce says how a GPU behaves.

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <array>
#include <atomic>
#include <chrono>
#include <span>

namespace stand_in {

inline uint64_t now() { return std::chrono::system_clock::now().time_since_epoch().count(); }

inline constexpr const char* device_name = "Emulated device, not a GPU";

struct Work {
  CUpti_ActivityKind kind;
  const char* name = nullptr;
  uint64_t bytes = 0;
  CUpti_ActivityMemcpyKind copy = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  std::array<int32_t, 3> grid{1024, 1, 1};
  std::array<int32_t, 3> block{256, 1, 1};
  uint64_t nanos = 1000;
  uint64_t node = 0;
  /// When the pretended GPU will have done it.
  uint64_t end = 0;
};

/// How the driver tells CUPTI what happens.
class Tool {
 public:
  virtual void driver_ready() = 0;
  virtual void call(CUpti_CallbackId id, uint64_t start, std::span<const Work> work) = 0;
  virtual void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = 0;

 protected:
  ~Tool() = default;
};

[[gnu::visibility("default")]] extern std::atomic<Tool*> tool;
[[gnu::visibility("default")]] extern std::atomic<bool> driver_ready;
[[gnu::visibility("default")]] extern std::atomic<bool> has_context;
[[gnu::visibility("default")]] extern std::atomic<bool> driver_torn_down;

}  // namespace stand_in
