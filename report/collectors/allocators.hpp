#pragma once

#include "report/collectors/memory_timeline.hpp"
#include "report/walker/collector.hpp"

namespace optally::report {

/// Blocks of one size that one operator allocated in one module.
struct BlockGroup {
  ModuleId module = ModuleId::none;
  TextId op = TextId::empty;
  int64_t bytes = 0;
  int64_t count = 0;
};

/// What a framework's allocator held on one device of one process. Times count from the trace's origin.
struct AllocatorUse {
  int32_t device = 0;
  int64_t pid = 0;
  std::optional<int64_t> rank;
  /// Nothing if the trace has no totals. The other sizes then count from its start.
  std::optional<int64_t> before_trace;
  int64_t peak = 0;
  std::optional<int64_t> peak_reserved;
  Nanos peak_time = 0;
  /// The allocation that reached the peak.
  BlockGroup at_peak;
  /// The blocks from inside the trace that were alive then. It is empty if the trace has no addresses.
  std::vector<BlockGroup> alive;
  std::vector<MemoryTimeline::Point> timeline;

  bool on_host() const { return device == trace::Allocation::on_host; }
};

class Allocators final : public Collector {
 public:
  std::vector<AllocatorUse> allocators;

  void on_allocation(const WalkState& at, const AttributedAllocation& event) override;
  void finish(const WalkState& at, TraceInfo& info) override;
  void merge(const Allocators& other, const IdMapping& ids);

 private:
  /// A group keeps its count at the latest peak only once it changes, so a new peak costs nothing however much is
  /// alive.
  struct LiveGroup {
    int64_t count = 0;
    int64_t count_at_peak = 0;
    /// The number of the peak that `count_at_peak` is for.
    uint64_t peak = 0;
  };

  struct Device {
    AllocatorUse use;
    Nanos first_used = 0;
    int64_t allocated = 0;
    uint64_t peaks = 1;
    /// By module, operator and size.
    RowMap<LiveGroup, ModuleId, TextId, int64_t> groups;
    /// From a block's address to the position of its group.
    trace::HashMap<uint64_t, uint32_t> blocks;
    MemoryTimeline timeline;

    void change_count(uint32_t group, int64_t change);
    void forget_blocks();
  };

  Device& device_of(const WalkState& at, const trace::Allocation& allocation);

  /// By process and device.
  RowMap<Device, uint32_t, int32_t> devices_;
};

}  // namespace optally::report
