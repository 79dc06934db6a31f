#pragma once

#include "report/collectors/busy_time.hpp"
#include "report/collectors/occurrences.hpp"
#include "report/collectors/recursion.hpp"
#include "report/collectors/self_time.hpp"

namespace optally::report {

/// One process's totals; docs/ranks.md defines the terms. Unless `on_host`, compute and communication are unions of
/// intervals on a GPU, summed over its GPUs.
struct Rank {
  /// As its launcher numbered it.
  std::optional<int64_t> number;
  std::string file;
  int64_t pid = 0;
  bool on_host = false;
  Nanos wall = 0;
  int64_t iterations = 0;
  Nanos iterations_wall = 0;

  Nanos compute = 0;
  Nanos communication = 0;
  /// The part of `communication` during which there was compute too.
  Nanos overlap = 0;

  /// Sums of durations.
  Nanos gpu = 0;
  Nanos copies = 0;
  Nanos host_communication = 0;
  Occurrences communication_kernels;
};

/// What ranks are compared by: a trace's operators, or failing those its ranges, or its GPU activities.
enum class SpreadKind : uint8_t { op, range, gpu };

/// The total time of one operator, range or GPU activity, with one sample for each rank that ran it.
struct Spread {
  Stats totals;
  /// The largest sample, and the index of the first rank to have it.
  Nanos most = -1;
  size_t slowest = 0;

  void add(Nanos total, size_t rank) {
    totals.add(total);
    consider_slowest(total, rank);
  }

  /// `other`'s ranks come after `ranks_before` others.
  void merge(const Spread& other, size_t ranks_before) {
    totals.merge(other.totals);
    consider_slowest(other.most, ranks_before + other.slowest);
  }

  /// How much more the slowest has than the mean of the other ranks, of which there are some.
  Nanos lead(size_t ranks) const { return most - (totals.total() - most) / static_cast<Nanos>(ranks - 1); }

 private:
  void consider_slowest(Nanos total, size_t rank) {
    if (total <= most) return;
    most = total;
    slowest = rank;
  }
};

/// What each process of a parallel job did. It stays empty for a single process that does not communicate.
class RankTotals final : public Collector {
 public:
  std::vector<Rank> ranks;
  /// By kind, name, and a range's domain or an activity's kind.
  RowMap<Spread, SpreadKind, TextId, TextId> spread;
  /// The same for the self time of ranges and calls on the host, apart from those that communicate.
  RowMap<Spread, HostPlace, TextId> host_spread;
  /// And for GPU work that does not communicate, by its operator or else its own name.
  RowMap<Spread, TextId> compute_spread;

  bool start(const WalkState& at) override;
  void on_range_begin(const WalkState& at, const OpenRange& range) override;
  void on_range_end(const WalkState& at, const EndedRange& ended) override;
  void on_iteration_end(const WalkState& at, const Iteration& iteration) override;
  void on_call(const WalkState& at, const AttributedCall& call) override;
  void on_record(const WalkState& at, const AttributedRecord& work) override;
  void finish(const WalkState& at, TraceInfo& info) override;

  void merge(const RankTotals& other, const IdMapping& ids);

 private:
  struct DeviceWork {
    BusyTime compute;
    BusyTime communication;
    BusyTime either;
  };

  struct ProcessWork {
    Rank rank;
    Extent extent;
    /// Of the operators that do not communicate.
    Nanos operator_host_time = 0;
    bool has_workers = false;
    bool has_records = false;
    int64_t open_communications = 0;
    Nanos communicating_since = 0;
    trace::HashMap<uint32_t, DeviceWork> devices;
    trace::HashMap<RangeId, TimeSums> operators;
    trace::HashMap<RangeId, TimeSums> ranges;
    trace::HashMap<ActivityId, TimeSums> activities;
    RowMap<Nanos, HostPlace, TextId> self_times;
    RowMap<Nanos, TextId> compute_times;
    /// For next_row().
    std::optional<uint32_t> last_device;
    std::optional<uint32_t> last_operator;
    std::optional<uint32_t> last_compute_time;
  };

  bool communicates(const WalkState& at, const OpenRange& range);
  void add_spread(const WalkState& at, const ProcessWork& process);
  static Rank sum_up(const WalkState& at, const ProcessWork& process);

  std::vector<ProcessWork> processes_;
  TextId wait_for_workers_ = TextId::empty;
  RecursionCheck recursion_;
  SelfTimer timer_;
  IdVector<RangeId, std::optional<bool>> communicating_ranges_;
};

}  // namespace optally::report
