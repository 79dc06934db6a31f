// Sends what PyTorch's allocators hand out and take back to the tracer.
//
// Allocators report to the object in a thread's slot for a profiler's state, which autograd's threads inherit.

#include <ATen/record_function.h>
#include <torch/csrc/profiler/orchestration/observer.h>

#include <atomic>

#include "cupti_tracer/pytorch_api.h"

namespace {

namespace profiler = torch::profiler::impl;
using c10::DebugInfoKind;
using c10::ThreadLocalDebugInfo;

/// PyTorch takes whatever is in the slot for a ProfilerStateBase. This one says that no profiler is running.
class AllocationReporter final : public profiler::ProfilerStateBase {
 public:
  AllocationReporter() : ProfilerStateBase(profiler::ProfilerConfig(profiler::ProfilerState::Disabled)) {}

  profiler::ActiveProfilerType profilerType() override { return profiler::ActiveProfilerType::NONE; }
  bool memoryProfilingEnabled() const override { return true; }

  void reportMemoryUsage(void* block, int64_t bytes, size_t allocated, size_t reserved, c10::Device device) override {
    optally_pytorch_allocation(bytes, reinterpret_cast<uintptr_t>(block), allocated, reserved,
                               device.is_cpu() ? -1 : device.index());
  }
};

/// Never destroyed, since tensors are freed until the process ends.
const auto& reporter = *new std::shared_ptr<AllocationReporter>(std::make_shared<AllocationReporter>());
std::atomic<bool> paused = false;
at::CallbackHandle callback = 0;

void take_slot() {
  if (!paused && ThreadLocalDebugInfo::get(DebugInfoKind::PROFILER_STATE) == nullptr) {
    ThreadLocalDebugInfo::_push(DebugInfoKind::PROFILER_STATE, reporter);
  }
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" void observe_allocations() {
  paused = false;
  take_slot();
  // Any other thread takes it at its first operator.
  callback = at::addGlobalCallback(at::RecordFunctionCallback([](const at::RecordFunction&) {
    take_slot();
    return std::unique_ptr<at::ObserverContext>();
  }));
}

/// PyTorch's own profilers refuse to start on a thread whose slot is taken.
extern "C" void pause_allocations() try {
  paused = true;
  if (ThreadLocalDebugInfo::get(DebugInfoKind::PROFILER_STATE) == reporter.get()) {
    ThreadLocalDebugInfo::_pop(DebugInfoKind::PROFILER_STATE);
  }
} catch (const std::exception&) {
  // Other information lies on top of ours, so the profiler will report that one is already running.
}

extern "C" void resume_allocations() {
  paused = false;
  take_slot();
}

extern "C" void forget_allocations() {
  at::removeCallback(callback);
  pause_allocations();
}

#pragma GCC visibility pop
