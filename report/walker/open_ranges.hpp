#pragma once

#include <deque>
#include <span>

#include "report/core/coverage.hpp"
#include "report/core/times.hpp"
#include "report/walker/code_places.hpp"
#include "trace/open_totals.hpp"

namespace optally::report {

/// The GPU work that was launched while a range was open.
struct LaunchedWork {
  Nanos total = 0;
  /// By how much `total` exceeds the union of the work's intervals. It is 0 unless a collector needs_overlap().
  Nanos overlap = 0;
  Extent extent;
  /// Whether a launch left no record.
  bool has_lost_launch = false;

  void add(const LaunchedWork& other) {
    total += other.total;
    overlap += other.overlap;
    has_lost_launch |= other.has_lost_launch;
    extent.cover(other.extent.first, other.extent.last);
  }
};

enum class RangeOrigin : uint8_t {
  recorded,
  /// It was open when a CUDA graph was captured. In a replay it begins and ends at the launch, with no host time.
  replayed,
  /// An operator of a replayed graph that launches nothing: see SilentOperators.
  inferred,
};

/// One call of a range.
class OpenRange {
 public:
  RangeInfo info;
  RangeOrigin origin = RangeOrigin::recorded;
  /// False if it began in a phase that is not reported.
  bool in_scope = false;
  /// Whether this call is its process's current phase, or iteration. One that is nested in another is not.
  bool is_phase = false;
  bool is_iteration = false;
  /// Set if this call is a reported operator: it has an operator's name, and no other operator is open around it.
  std::optional<OperatorId> op;
  PathId path{};
  /// Index into Catalog::threads.
  uint32_t thread = 0;
  /// A small number that no other open range has, for a collector's own state.
  uint32_t slot = 0;

  /// In the trace's catalog. `inputs` is the text with an operator's arguments, which in PyTorch's NVTX mode is the
  /// name.
  trace::NameId recorded_name = 0;
  trace::NameId recorded_domain = 0;
  trace::NameId inputs = 0;

  /// Of an operator, as it began.
  CodePlace place;
  /// Whether CodePlaces has a frame for it.
  bool has_frame = false;

  Nanos start = 0;
  /// `start`, or in a replay the time at which the GPU reached the range's work.
  Nanos reached = 0;

 private:
  friend class OpenRanges;

  /// Its neighbours among its thread's open ranges, in the order they began.
  OpenRange* outer_ = nullptr;
  OpenRange* inner_ = nullptr;
  /// The open range whose path this one's extends. If that ends first, this one is detached.
  OpenRange* parent_ = nullptr;
  bool detached_ = false;
  /// How many records its thread had launched when it began.
  uint64_t records_before_ = 0;
};

/// Keeps each thread's open ranges, finds their paths in the range tree, and gathers the work of each call.
///
/// A thread's open ranges are normally one path down the tree, so work that is charged to that path is charged to them
/// all. When a range ends before those inside it, they are detached from the path and are charged one by one. Finding
/// them a new path each time would make the tree grow with the square of the number of overlapping ranges.
///
/// The ranges of one of autograd's threads lie inside those of the thread that it works for.
class OpenRanges {
 public:
  OpenRanges(RowIndex& rows, const AutogradThreads& autograd) : rows_(rows), autograd_(autograd) {}

  /// Comes before any event of a new thread.
  void set_thread_count(size_t count) {
    threads_.resize(count);
    work_.set_thread_count(count);
  }

  /// Sets the range's info, start, path and slot. The reference lasts until the range has ended and another begins.
  OpenRange& begin(uint32_t thread, const RangeInfo& info, Nanos time);
  /// Ranges may end in any order.
  LaunchedWork end(uint32_t thread, OpenRange& range);

  /// Gives a timed record, or a lost launch, to the ranges that are open on the thread.
  void add_work(uint32_t thread, const LaunchedWork& work) {
    ThreadRanges& open = threads_[thread];
    if (open.innermost == nullptr) return;
    ++open.records;
    work_.own(thread, open.innermost->slot).add(work);
  }
  /// Follows add_work() where LaunchedWork::overlap is wanted. `now` is the host's time.
  void find_overlap(uint32_t thread, const trace::GpuRecord& record, Nanos duration, Nanos now);

  /// Of the thread's own ranges; null if none is open.
  const OpenRange* innermost(uint32_t thread) const { return threads_[thread].innermost; }

  /// The next range outwards, which for the outermost of one of autograd's threads is its caller's innermost. Null if
  /// there is none. `range` is open, or has only just ended.
  const OpenRange* around(const OpenRange& range) const {
    if (range.outer_ != nullptr) return range.outer_;
    const std::optional<uint32_t> caller = autograd_.caller_of(range.thread);
    return caller ? innermost(*caller) : nullptr;
  }

  /// The range that gets the self time of what the thread launches now, or null.
  const OpenRange* owner(uint32_t thread) const {
    const OpenRange* range = threads_[thread].innermost;
    while (range != nullptr && range->info.in_run_domain) range = range->outer_;
    const std::optional<uint32_t> caller = range == nullptr ? autograd_.caller_of(thread) : std::nullopt;
    return caller ? owner(*caller) : range;
  }

  /// The innermost range that has been open on the thread since `time` and marks no phase or iteration, or null.
  const OpenRange* open_since(uint32_t thread, Nanos time) const {
    const OpenRange* range = threads_[thread].innermost;
    while (range != nullptr && (range->start > time || range->info.in_run_domain || range->info.marks_iteration)) {
      range = range->outer_;
    }
    return range;
  }

  /// Paths that together hold each range that is open on the thread, and have no range in common. They last until the
  /// next call.
  std::span<const PathId> charged_paths(uint32_t thread) {
    const ThreadRanges& open = threads_[thread];
    if (const std::optional<uint32_t> caller = autograd_.caller_of(thread)) return paths_with_caller(open, *caller);
    if (open.detached > 0) return paths_with_detached(open);
    if (open.path_end == nullptr) return {};
    return {&open.path_end->path, 1};
  }

 private:
  struct OpenCalls {
    uint32_t all = 0;
    uint32_t on_path = 0;
  };

  struct ThreadRanges {
    OpenRange* innermost = nullptr;
    /// The innermost that is not detached.
    OpenRange* path_end = nullptr;
    /// The parent of its outermost range's path.
    PathId base = PathId::root;
    uint32_t detached = 0;
    uint64_t records = 0;
    /// Kept only while some are detached. A server may have thousands of calls of one range open at once.
    trace::HashMap<RangeId, OpenCalls> by_range;
  };

  /// The path that a range last had, which is nearly always the one that it has next.
  struct LastPath {
    PathId parent = PathId::detached;
    PathId path{};
  };

  /// For a range that ends before those inside it, or after the one around it.
  static void end_out_of_order(ThreadRanges& open, OpenRange& range);
  std::span<const PathId> paths_with_detached(const ThreadRanges& open);
  std::span<const PathId> paths_with_caller(const ThreadRanges& open, uint32_t caller);
  /// Adds a detached path to `charged_` for each of the thread's ranges that this search has not met.
  void charge_one_by_one(const ThreadRanges& open);
  PathId path_end_of(uint32_t thread) const {
    return threads_[thread].path_end != nullptr ? threads_[thread].path_end->path : PathId::root;
  }

  RowIndex& rows_;
  const AutogradThreads& autograd_;
  std::deque<OpenRange> slots_;
  std::vector<OpenRange*> free_slots_;
  std::vector<ThreadRanges> threads_;
  trace::OpenTotals<LaunchedWork> work_;
  IdVector<RangeId, LastPath> last_paths_;
  /// By thread and device. The owner of an interval is the number of the last record that covered it.
  RowMap<Coverage, uint32_t, uint32_t> coverage_;

  std::vector<PathId> charged_;
  /// For each range, the number of the last search that met it.
  IdVector<RangeId, uint64_t> last_met_;
  uint64_t searches_ = 0;
};

}  // namespace optally::report
