#include "tests/cupti_tracer/stand_in/driver.hpp"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>

#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cupti_tracer/stand_in/settings.hpp"

namespace stand_in {

std::atomic<Tool*> tool;
std::atomic<bool> driver_ready;
std::atomic<bool> has_context;
std::atomic<bool> driver_torn_down;

namespace {

std::mutex queue_mutex;
uint64_t busy_until = 0;
std::atomic<uint64_t> last_node = 0;
thread_local std::optional<std::vector<Work>> captured;

void notify(CUpti_CallbackId id, uint64_t node, uint64_t original = 0) {
  // NOLINTBEGIN(performance-no-int-to-ptr): a node's handle is its id.
  CUpti_GraphData graph{.node = reinterpret_cast<CUgraphNode>(node),
                        .originalNode = reinterpret_cast<CUgraphNode>(original)};
  // NOLINTEND(performance-no-int-to-ptr)
  const CUpti_ResourceData resource{.resourceDescriptor = &graph};
  if (tool != nullptr) tool.load()->callback(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

}  // namespace

void initialize() {
  if (driver_ready) return;
  // As the CUDA runtime does. A handler that was registered earlier runs after it.
  std::atexit([] { driver_torn_down = true; });
  if (const char* const path = std::getenv("CUDA_INJECTION64_PATH")) {
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  }
  driver_ready = true;
  if (tool != nullptr) tool.load()->driver_ready();
  has_context = true;
  const CUpti_ResourceData context{};
  if (tool != nullptr) tool.load()->callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &context);
}

void call(CUpti_CallbackId id, std::vector<Work> work) {
  const uint64_t start = now();
  for (Work& piece : work) {
    if (captured) {
      piece.node = ++last_node;
      notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, piece.node);
      captured->push_back(piece);
    } else {
      const std::lock_guard lock(queue_mutex);
      piece.end = busy_until = std::max(busy_until, start) + piece.nanos;
    }
  }
  if (captured) work.clear();
  while (now() < start + 1000) {
  }
  if (tool != nullptr) tool.load()->call(id, start, work);
}

void driver_call(CUpti_CallbackId id) {
  CUresult result = CUDA_SUCCESS;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData data{.callbackSite = site, .functionReturnValue = &result};
    if (tool != nullptr) tool.load()->callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  }
}

void wait() {
  if (captured) std::abort();  // The real one invalidates the capture.
  std::unique_lock lock(queue_mutex);
  const std::chrono::system_clock::time_point idle{std::chrono::nanoseconds(busy_until)};
  lock.unlock();
  std::this_thread::sleep_until(idle);
}

void begin_capture() {
  driver_call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2);
  captured.emplace();
}

std::vector<Work> end_capture() {
  std::vector<Work> nodes = *std::exchange(captured, std::nullopt);
  driver_call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture);
  return nodes;
}

std::vector<Work> instantiate(std::vector<Work> nodes) {
  for (Work& node : nodes) {
    const uint64_t original = std::exchange(node.node, ++last_node);
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node.node);
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node.node, original);
  }
  return nodes;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuDriverGetVersion(int* version) {
  *version = static_cast<int>(settings().driver_version);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return driver_ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxSynchronize() {
  wait();
  return CUDA_SUCCESS;
}
