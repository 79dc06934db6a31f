#pragma once

#include "report/collectors/occurrences.hpp"
#include "report/collectors/profiler_overhead.hpp"

namespace optally::report {

/// Why a GPU stood idle, or was used badly. Each is counted for each site: the name of a range or of an API function.
enum class StallKind : uint8_t {
  /// Every gap in which a GPU had nothing queued. It has no site.
  empty_queue,
  /// A long gap, most of which the host spent in the site. The detail is that part.
  idle_during,
  /// A long gap that no range or call explains, and that a launch in the site ended.
  idle_before,
  /// The short gaps in a run of launches that the GPU finished faster than they came. The detail is their GPU time.
  launch_bound,
  /// Gaps that the host could have filled, had it not been waiting for the GPU in the site.
  synchronisation,
  /// The detail of these two is bytes.
  pageable_copy,
  tiny_copy,
  /// The time for which a GPU stood idle during the site, a function that allocates or frees.
  allocation,
  /// The time for which a GPU stood idle while the profiler did its own work, which is the site.
  profiler,
  /// Work of the site that started long after its launch on a GPU with nothing else queued. Later launches may fill
  /// that
  /// time, so it only says where to look.
  late_start,
};

/// Finds what the GPUs waited for: whatever the host does while a GPU's queue is empty is the cause.
class Stalls final : public Collector {
 public:
  /// By kind and site.
  RowMap<Occurrences, StallKind, TextId> stalls;

  void on_range_begin(const WalkState& at, const OpenRange& range) override;
  void on_range_end(const WalkState& at, const EndedRange& ended) override;
  void on_call(const WalkState& at, const AttributedCall& call) override;
  void on_unrecorded_launch(const WalkState& at, const AttributedCall& launch) override;
  void on_record(const WalkState&, const AttributedRecord& work) override { forget_cause(work.record); }
  void on_unreported_record(const WalkState&, const trace::GpuRecord& record) override { forget_cause(record); }
  void finish(const WalkState& at, TraceInfo& info) override;

  void merge(const Stalls& other, const IdMapping& ids) { ids.merge(stalls, other.stalls); }

 private:
  enum class ApiRole : uint8_t { other, waits, allocates, frees };

  /// The range or call that best explains a GPU's current gap so far.
  struct IdleCause {
    TextId name = TextId::empty;
    Nanos start = 0;
    Nanos idle = 0;
  };

  struct DeviceState {
    Nanos idle = 0;
    IdleCause cause;
    /// The latest launches with short gaps between them, as StallKind::launch_bound.
    Occurrences recent_launches;
  };

  /// A thread's last wait for the GPU that mattered.
  struct HostWait {
    /// How far ahead of the GPU the thread would be without it.
    Nanos lost_lead = 0;
    TextId site = TextId::empty;
    /// The process's count of iteration edges at that time.
    int64_t iteration_edges = 0;
    bool counted = false;
  };

  struct ThreadState {
    /// The one that it last launched on.
    std::optional<uint32_t> device;
    HostWait wait;

    /// Without marked iterations, a loop shows as rounds of allocating, launching and freeing.
    int64_t allocation_rounds = 0;
    bool launched = false;
    bool freed = false;
    /// In a loop and since the last launch. They count once another launch follows, unlike those of a program's exit.
    Occurrences allocations;
    TextId allocator = TextId::empty;
  };

  static ApiRole role_of(std::string_view api);

  /// Takes a range or a call when it is over.
  void consider_as_cause(const WalkState& at, TextId name, Nanos start, Nanos end);
  void forget_cause(const trace::GpuRecord& record) {
    if (record.timed) devices_[record.device].cause = {};
  }

  void note_wait(const WalkState& at, const trace::Call& call, TextId site);
  void note_allocation(const WalkState& at, ApiRole role, const trace::Call& call, TextId name);
  void note_late_start(const WalkState& at, const AttributedCall& call, TextId site);
  void note_copy(const AttributedCall& call, TextId site);
  /// `work` is the GPU time of the launch that ends the gap.
  void note_launch(const WalkState& at, const AttributedCall& call, TextId site);
  void explain_gap(const WalkState& at, Extent gap, Nanos work, TextId site);
  void end_run_of_launches(DeviceState& device);

  ProfilerOverhead overhead_;
  IdVector<uint32_t, DeviceState> devices_;
  IdVector<uint32_t, ThreadState> threads_;
  /// By process, how many iterations have begun plus how many have ended.
  IdVector<uint32_t, int64_t> iteration_edges_;
  IdVector<ApiId, std::optional<ApiRole>> roles_;
};

}  // namespace optally::report
