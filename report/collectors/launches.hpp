#pragma once

#include <algorithm>

#include "report/walker/collector.hpp"

namespace optally::report {

/// The three stages of each kernel's launches.
class LaunchLatency final : public Collector {
 public:
  struct Stages {
    /// The kernels of a graph launch have equal shares of its time.
    Stats api;
    /// From the call's return to the kernel's start.
    Stats queue;
    Stats kernel;

    void merge(const Stages& other) {
      api.merge(other.api);
      queue.merge(other.queue);
      kernel.merge(other.kernel);
    }
  };

  RowMap<Stages, ActivityId> kernels;

  void on_call(const WalkState&, const AttributedCall& call) override {
    unshared_api_time_ = call.duration;
    kernels_to_come_ = std::ranges::count_if(call.records, is_timed_kernel);
  }

  void on_record(const WalkState&, const AttributedRecord& work) override {
    const trace::GpuRecord& record = work.record;
    if (!is_timed_kernel(record) || work.call == nullptr || !work.call->is_recorded()) return;
    // Dividing what is left, and not the whole, makes the shares add up to the nanosecond.
    const Nanos share = kernels_to_come_ > 1 ? unshared_api_time_ / kernels_to_come_-- : unshared_api_time_;
    unshared_api_time_ -= share;
    Stages& stages = kernels[{work.activity}];
    stages.api.add(share);
    stages.queue.add(length(work.call->end, record.start));
    stages.kernel.add(work.duration);
  }

  void merge(const LaunchLatency& other, const IdMapping& ids) { ids.merge(kernels, other.kernels); }

 private:
  static bool is_timed_kernel(const trace::GpuRecord& record) {
    return record.timed && (record.kind == trace::GpuKind::kernel || record.kind == trace::GpuKind::graph);
  }

  /// Of the call whose records are arriving.
  Nanos unshared_api_time_ = 0;
  int64_t kernels_to_come_ = 0;
};

}  // namespace optally::report
