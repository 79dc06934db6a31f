// STAND_IN_VERSION chooses the release to imitate. Before 13 it also reports the driver call inside each launch, which
// is the worse of the two behaviours that CUPTI is said to have.

#pragma GCC visibility push(default)
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>
#pragma GCC visibility pop
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tests/cupti_tracer/stand_in/tool.hpp"

namespace stand_in {
namespace {

constexpr bool is_13 = STAND_IN_VERSION >= 130000;

size_t size_of(CUpti_ActivityKind kind) {
  static const auto& sizes =
      *new std::map<CUpti_ActivityKind, size_t>{{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, is_13 ? 216 : 208},
                                                {CUPTI_ACTIVITY_KIND_MEMCPY, 96},
                                                {CUPTI_ACTIVITY_KIND_MEMSET, 88},
                                                {CUPTI_ACTIVITY_KIND_RUNTIME, 40},
                                                {CUPTI_ACTIVITY_KIND_DRIVER, 40},
                                                {CUPTI_ACTIVITY_KIND_DEVICE, 184}};
  return sizes.at(kind);
}

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
  /// The thread that is filling it, or 0 once it is full.
  long thread = 0;
  /// When its last GPU record is complete.
  uint64_t ready = 0;
};

class Cupti final : public Tool {
 public:
  std::recursive_mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::set<CUpti_ActivityKind> kinds;
  std::set<CUpti_CallbackId> muted;
  bool system_thread_ids = false;

  void driver_ready() override {
    const std::lock_guard lock(mutex);
    add(CUpti_ActivityDevice4{.kind = CUPTI_ACTIVITY_KIND_DEVICE, .name = device_name});
  }

  void call(CUpti_CallbackId id, uint64_t start, std::span<const Work> work) override {
    const std::lock_guard lock(mutex);
    correlation_ = std::max(correlation_ + 1, 1U);
    const uint32_t thread = system_thread_ids ? syscall(SYS_gettid) : pthread_self();
    CUpti_ActivityAPI api{CUPTI_ACTIVITY_KIND_RUNTIME, id, start, now(), 0, thread, correlation_};
    if (!muted.contains(id)) add(api);
    if (!is_13 && id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
      api.kind = CUPTI_ACTIVITY_KIND_DRIVER;
      api.cbid = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
      add(api);
    }
    for (const Work& piece : work) {
      if (piece.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        add_work(CUpti_ActivityKernel9{.registersPerThread = 32,
                                       .gridX = piece.grid[0],
                                       .gridY = piece.grid[1],
                                       .gridZ = piece.grid[2],
                                       .blockX = piece.block[0],
                                       .blockY = piece.block[1],
                                       .blockZ = piece.block[2],
                                       .name = piece.name},
                 piece);
      } else if (piece.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        add_work(CUpti_ActivityMemcpy5{.copyKind = static_cast<uint8_t>(piece.copy), .bytes = piece.bytes}, piece);
      } else {
        add_work(CUpti_ActivityMemset4{.bytes = piece.bytes}, piece);
      }
    }
  }

  void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override {
    std::unique_lock lock(mutex);
    if (!callbacks.contains({domain, id})) return;
    lock.unlock();
    subscriber(subscriber_data, domain, id, data);
  }

  /// A kernel that is still in flight gets a wrong end.
  void disable(CUpti_ActivityKind kind) {
    kinds.erase(kind);
    if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
    for (const Buffer& buffer : buffers_) {
      for (CUpti_Activity* record = nullptr;
           cuptiActivityGetNextRecord(buffer.bytes, buffer.used, &record) == CUPTI_SUCCESS;) {
        auto* const kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record);
        if (record->kind == kind && kernel->end > now()) kernel->end += 1'000'000'000;
      }
    }
  }

  /// A buffer with an unfinished record is held back unless `forced`.
  void flush(bool forced) {
    std::list<Buffer> done;
    std::unique_lock lock(mutex);
    for (auto buffer = buffers_.begin(); buffer != buffers_.end();) {
      const auto current = buffer++;
      if (forced || current->ready <= now()) done.splice(done.end(), buffers_, current);
    }
    lock.unlock();
    for (const Buffer& buffer : done) complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  }

 private:
  template <class Record>
  void add_work(Record record, const Work& work) {
    record.kind = work.kind;
    record.start = work.end - work.nanos;
    record.end = work.end;
    record.streamId = 7;
    record.correlationId = correlation_;
    record.graphNodeId = work.node;
    add(record, work.end);
  }

  template <class Record>
  void add(const Record& record, uint64_t ready = 0) {
    if (!kinds.contains(CUpti_ActivityKind{record.kind})) return;
    const size_t size = size_of(record.kind);
    const long thread = syscall(SYS_gettid);
    auto buffer = std::ranges::find(buffers_, thread, &Buffer::thread);
    if (buffer == buffers_.end() || buffer->used + size > buffer->size) {
      if (buffer != buffers_.end()) buffer->thread = 0;
      buffer = buffers_.insert(buffers_.begin(), {.thread = thread});
      size_t max_records = 1;
      request(&buffer->bytes, &buffer->size, &max_records);
      const bool zeroed = buffer->bytes[0] == 0 && std::memcmp(buffer->bytes, buffer->bytes + 1, buffer->size - 1) == 0;
      if (max_records != 0 || reinterpret_cast<uintptr_t>(buffer->bytes) % 8 != 0 || !zeroed) std::abort();
    }
    std::memcpy(buffer->bytes + buffer->used, &record, std::min(size, sizeof record));
    buffer->used += size;
    buffer->ready = std::max(buffer->ready, ready);
  }

  std::list<Buffer> buffers_;
  /// Close to wrapping, so that every test crosses that point.
  uint32_t correlation_ = UINT32_MAX - 20;
};

Cupti& cupti() {
  static auto* const instance = new Cupti;
  return *instance;
}

CUptiResult locked(auto change) {
  const std::lock_guard lock(cupti().mutex);
  change(cupti());
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUptiResult cuptiGetVersion(uint32_t* version) { return *version = STAND_IN_VERSION, CUPTI_SUCCESS; }

CUptiResult cuptiGetResultString(CUptiResult, const char** text) { return *text = "an error", CUPTI_SUCCESS; }

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) { return *timestamp = now(), CUPTI_SUCCESS; }

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  return *id = reinterpret_cast<uint64_t>(node), CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define NAME(api, function)                                                               \
  if (domain == CUPTI_CB_DOMAIN_##api##_API && id == CUPTI_##api##_TRACE_CBID_##function) \
  return *name = #function, CUPTI_SUCCESS
  NAME(DRIVER, cuLaunchKernel);
  NAME(DRIVER, cuProfilerStart);
  NAME(DRIVER, cuProfilerStop);
  NAME(DRIVER, cuStreamBeginCapture_v2);
  NAME(DRIVER, cuStreamEndCapture);
  NAME(RUNTIME, cudaLaunchKernel_v7000);
  NAME(RUNTIME, cudaMemcpyAsync_v3020);
  NAME(RUNTIME, cudaMemsetAsync_v3020);
  NAME(RUNTIME, cudaGetDevice_v3020);
  NAME(RUNTIME, cudaDeviceSynchronize_v3020);
  NAME(RUNTIME, cudaGraphLaunch_v10000);
  NAME(RUNTIME, cudaGraphInstantiate_v12000);
  NAME(RUNTIME, cudaStreamBeginCapture_v10000);
  NAME(RUNTIME, cudaStreamEndCapture_v10000);
  NAME(RUNTIME, cudaStreamSynchronize_v3020);
  NAME(RUNTIME, cudaEventRecord_v3020);
  NAME(RUNTIME, cudaEventSynchronize_v3020);
  NAME(RUNTIME, cudaMalloc_v3020);
  NAME(RUNTIME, cudaMallocHost_v3020);
  NAME(RUNTIME, cudaFree_v3020);
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void* data) {
  if (tool.exchange(&cupti()) != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return locked([=](Cupti& state) { state.subscriber = callback, state.subscriber_data = data; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) { return tool = nullptr, CUPTI_SUCCESS; }

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return locked([=](Cupti& state) { state.callbacks.emplace(domain, id); });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return locked([=](Cupti& state) { state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM; });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t*, void*) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return locked([=](Cupti& state) { state.request = request, state.complete = complete; });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return locked([=](Cupti& state) {
    state.kinds.insert(kind);
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) state.muted.clear();
  });
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  cuptiActivityEnable(kind);
  if (driver_ready) cupti().driver_ready();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (!is_13 && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) std::abort();  // The real one can deadlock.
  return locked([=](Cupti& state) { state.disable(kind); });
}

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t) {
  return locked([=](Cupti& state) { state.muted.insert(id); });
}

/// For tests: whether launches are being slowed down.
extern "C" [[gnu::visibility("default")]] bool stand_in_is_tracing() {
  const std::lock_guard lock(cupti().mutex);
  return std::ranges::any_of(cupti().kinds, [](auto kind) { return kind != CUPTI_ACTIVITY_KIND_DEVICE; });
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) { return cupti().flush(flags != 0), CUPTI_SUCCESS; }

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* count) { return *count = 0, CUPTI_SUCCESS; }

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* const next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + size_of((*record)->kind);
  if (next == buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return *record = reinterpret_cast<CUpti_Activity*>(next), CUPTI_SUCCESS;
}
