// STAND_IN_VERSION chooses the release to imitate. Before 13 it also reports the driver call inside a launch or a
// query, which is the worse of the two behaviours that CUPTI is said to have.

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
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "tests/cupti_tracer/stand_in/buffers.hpp"
#include "tests/cupti_tracer/stand_in/clock.hpp"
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

/// The driver call that a runtime call makes, or 0.
CUpti_CallbackId nested_call(CUpti_CallbackId runtime_call) {
  switch (runtime_call) {
    case CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000:
      return CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
    case CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020:
      return CUPTI_DRIVER_TRACE_CBID_cuEventQuery;
    case CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020:
      return CUPTI_DRIVER_TRACE_CBID_cuStreamQuery;
    default:
      return 0;
  }
}

class Cupti final : public Tool {
 public:
  std::recursive_mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  Clock clock;
  Buffers buffers;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::set<CUpti_ActivityKind> kinds;
  std::map<CUpti_ActivityKind, std::set<CUpti_CallbackId>> muted;
  bool system_thread_ids = false;
  std::atomic<int> flushes = 0;

  Cupti() { buffers.per_thread = is_13; }

  void driver_ready() override {
    const std::lock_guard lock(mutex);
    add(CUpti_ActivityDevice4{.kind = CUPTI_ACTIVITY_KIND_DEVICE, .name = device_name});
  }

  void call(CUpti_CallbackId id, uint64_t start, std::span<const Work> work) override {
    std::unique_lock lock(mutex);
    correlation_ = std::max(correlation_ + 1, 1U);
    const uint32_t thread = system_thread_ids ? syscall(SYS_gettid) : pthread_self();
    const uint64_t end = now();
    // Work is recorded as it is submitted, and its call only on returning.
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
    add_call({CUPTI_ACTIVITY_KIND_RUNTIME, id, clock.stamp(start), clock.stamp(end), 0, thread, correlation_});
    if (const CUpti_CallbackId nested = nested_call(id); nested != 0 && !is_13) {
      add_call({CUPTI_ACTIVITY_KIND_DRIVER, nested, clock.stamp(start), clock.stamp(end), 0, thread, correlation_});
    }
    clock.count_call();
    if (++calls_ != settings().fatal_after_calls) return;
    lock.unlock();
    fail_fatally();
  }

  void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override {
    std::unique_lock lock(mutex);
    if (!callbacks.contains({domain, id})) return;
    lock.unlock();
    subscriber(subscriber_data, domain, id, data);
  }

  void flush(bool forced) {
    std::unique_lock lock(mutex);
    if (driver_torn_down) misuse("a flush came after CUDA's teardown");
    if (!has_context && buffers.empty()) misuse("a flush came before there was a context or a record");
    const bool calls_traced = kinds.contains(CUPTI_ACTIVITY_KIND_RUNTIME) || kinds.contains(CUPTI_ACTIVITY_KIND_DRIVER);
    const std::list<Buffer> done = forced ? buffers.flush_forced(calls_traced) : buffers.flush();
    const CUpti_BuffersCallbackCompleteFunc deliver = complete;
    lock.unlock();
    for (const Buffer& buffer : done) deliver(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  }

 private:
  void fail_fatally() {
    // CUpti_StateData, which early CUDA 12 headers lack.
    const struct {
      CUptiResult result;
      const char* message;
    } notification{CUPTI_ERROR_OUT_OF_MEMORY, "no room for a device buffer"};
    callback(static_cast<CUpti_CallbackDomain>(6), 1, &notification);
    const std::lock_guard lock(mutex);
    kinds.clear();
    callbacks.clear();
  }

  void add_call(const CUpti_ActivityAPI& call) {
    if (!muted[CUpti_ActivityKind{call.kind}].contains(CUpti_CallbackId{call.cbid})) add(call);
  }

  template <class Record>
  void add_work(Record record, const Work& work) {
    record.kind = work.kind;
    record.streamId = 7;
    record.correlationId = correlation_;
    record.graphNodeId = work.node;
    uint8_t* const place = add(record);
    if (place == nullptr) return;
    buffers.complete_later({.place = place + offsetof(Record, start),
                            .start = clock.stamp(work.end - work.nanos),
                            .end = clock.stamp(work.end),
                            .done_at = work.end,
                            .is_kernel = work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  }

  /// Returns where the record went, or null if its kind is disabled.
  template <class Record>
  uint8_t* add(const Record& record) {
    if (!kinds.contains(CUpti_ActivityKind{record.kind})) return nullptr;
    const size_t size = size_of(record.kind);
    uint8_t* const place = buffers.allocate(size);
    std::memcpy(place, &record, std::min(size, sizeof record));
    return place;
  }

  int64_t calls_ = 0;
  /// Close to wrapping, so that every test crosses that point.
  uint32_t correlation_ = UINT32_MAX - 20;
};

Cupti& cupti() {
  static auto* const instance = new Cupti;
  return *instance;
}

/// Does the work of the entry point `function`, unless a test has asked for that to fail.
CUptiResult locked(std::string_view function, auto change) {
  if (function == settings().failing_function) return CUPTI_ERROR_UNKNOWN;
  const std::lock_guard lock(cupti().mutex);
  change(cupti());
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUptiResult cuptiGetVersion(uint32_t* version) { return *version = STAND_IN_VERSION, CUPTI_SUCCESS; }

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  if (result == CUPTI_ERROR_NOT_INITIALIZED) {
    *text = "CUPTI_ERROR_NOT_INITIALIZED";
  } else if (result == CUPTI_ERROR_OUT_OF_MEMORY) {
    *text = "CUPTI_ERROR_OUT_OF_MEMORY";
  } else {
    *text = "CUPTI_ERROR_UNKNOWN";
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) { return *timestamp = cupti().clock.stamp(now()), CUPTI_SUCCESS; }

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc callback) {
  return locked(__func__, [=](Cupti& state) { state.clock.replace(callback); });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  return *id = reinterpret_cast<uint64_t>(node), CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define NAME(api, function)                                                               \
  if (domain == CUPTI_CB_DOMAIN_##api##_API && id == CUPTI_##api##_TRACE_CBID_##function) \
  return *name = #function, CUPTI_SUCCESS
  NAME(DRIVER, cuLaunchKernel);
  NAME(DRIVER, cuEventQuery);
  NAME(DRIVER, cuStreamQuery);
  NAME(DRIVER, cuProfilerStart);
  NAME(DRIVER, cuProfilerStop);
  NAME(DRIVER, cuStreamBeginCapture_v2);
  NAME(DRIVER, cuStreamEndCapture);
  NAME(RUNTIME, cudaLaunchKernel_v7000);
  NAME(RUNTIME, cudaMemcpyAsync_v3020);
  NAME(RUNTIME, cudaMemsetAsync_v3020);
  NAME(RUNTIME, cudaGetDevice_v3020);
  NAME(RUNTIME, cudaEventQuery_v3020);
  NAME(RUNTIME, cudaStreamQuery_v3020);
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
  if (is_13 && settings().subscribing_to_13 == "crash") std::raise(SIGSEGV);
  if (is_13 && (settings().subscribing_to_13 == "fail" || settings().driver_version < 13000)) {
    return CUPTI_ERROR_NOT_INITIALIZED;
  }
  Tool* none = nullptr;
  if (!tool.compare_exchange_strong(none, &cupti())) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return locked(__func__, [=](Cupti& state) { state.subscriber = callback, state.subscriber_data = data; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) { return tool = nullptr, CUPTI_SUCCESS; }

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return locked(__func__, [=](Cupti& state) { state.callbacks.emplace(domain, id); });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return locked(__func__,
                [=](Cupti& state) { state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM; });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
  if (*size != sizeof(uint8_t)) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
  const bool on = *static_cast<const uint8_t*>(value) != 0;
  return locked(__func__, [=](Cupti& state) {
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER) state.buffers.promised_zeroed = on;
    if (attribute != CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER) return;
    if (state.complete != nullptr) misuse("per-thread buffers were chosen after the callbacks were registered");
    state.buffers.per_thread = on;
  });
}

// Like the real one, it needs no subscription and replaces another client's callbacks.
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return locked(__func__, [=](Cupti& state) { state.buffers.request = request, state.complete = complete; });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return locked(__func__, [=](Cupti& state) {
    state.kinds.insert(kind);
    state.muted.erase(kind);
  });
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  cuptiActivityEnable(kind);
  if (driver_ready) cupti().driver_ready();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return locked(__func__, [=](Cupti& state) {
    state.kinds.erase(kind);
    if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
    if (!is_13) misuse("disabling kernels can deadlock");
    state.buffers.spoil_running_kernels();
  });
}

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t) {
  return locked(__func__, [=](Cupti& state) { state.muted[CUPTI_ACTIVITY_KIND_RUNTIME].insert(id); });
}

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t) {
  return locked(__func__, [=](Cupti& state) { state.muted[CUPTI_ACTIVITY_KIND_DRIVER].insert(id); });
}

/// For tests: whether launches are being slowed down.
extern "C" [[gnu::visibility("default")]] bool stand_in_is_tracing() {
  const std::lock_guard lock(cupti().mutex);
  return std::ranges::any_of(cupti().kinds, [](auto kind) { return kind != CUPTI_ACTIVITY_KIND_DEVICE; });
}

/// For tests: how many flushes there have been.
extern "C" [[gnu::visibility("default")]] int stand_in_flushes() { return cupti().flushes; }

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  if (__func__ == settings().failing_function) return CUPTI_ERROR_UNKNOWN;
  ++cupti().flushes;
  cupti().flush(flags != 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* count) { return *count = 0, CUPTI_SUCCESS; }

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* const next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + size_of((*record)->kind);
  if (next == buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}
