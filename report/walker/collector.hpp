#pragma once

#include "report/walker/gpu_queues.hpp"
#include "report/walker/iteration.hpp"
#include "report/walker/scope_tracker.hpp"

namespace optally::report {

struct WalkOptions {
  Scope scope;
  /// The trace's file, if it is one of several.
  std::string file;
  /// Whether its processes count as ranks even if there is only one, and it does not communicate.
  bool always_ranks = false;
  /// Whether a trace that marks no iterations gets them from what repeats. Its beginning is then read twice.
  bool infers_iterations = false;
  /// Whether processes that share no GPU may come one after another: see Source::read_in_groups().
  bool allows_groups = false;
  /// If set, it is called after each batch of events.
  std::function<void()> on_progress;
};

/// Where the walk through a trace is. Collectors may add to `rows`, and only read the rest.
struct WalkState {
  const trace::Catalog& catalog;
  const WalkOptions& options;
  RowIndex& rows;
  OpenRanges& ranges;
  const CodePlaces& code;
  const ScopeTracker& scope;
  /// In on_call(), the call's own records are not yet in the queues.
  const GpuQueues& queues;

  /// The host's time, and the event's indexes into the catalog. A record without a call has no thread.
  Nanos now = INT64_MIN;
  uint32_t thread = 0;
  uint32_t process = 0;
  /// How many of the source's events came before this one.
  uint64_t event = 0;
};

struct EndedRange {
  const OpenRange& range;
  Nanos host_time;
  LaunchedWork work;
  /// Whether the program never closed it, or the recording ended first.
  bool unclosed;
  bool clipped;
  /// The operator that it is or lies in, or null.
  const OpenRange* op;

  TimeSums sums() const { return {host_time, work.total, 1}; }
  /// A range that began in a phase that is not reported still counts if it launched reported work.
  bool is_reported() const { return range.in_scope || work.total != 0; }

  void add_host_time_to(Stats& host) const {
    if (range.origin == RangeOrigin::recorded) {
      host.add(host_time);
    } else {
      host.add_untimed();
    }
  }

  void add_to(CallTimes& times) const {
    add_host_time_to(times.host);
    // As a sample of 0, a call whose work is missing would halve the median.
    if (work.has_lost_launch && work.total == 0) {
      times.gpu.add_untimed();
    } else {
      times.gpu.add(work.total);
    }
  }
};

struct AttributedCall {
  const trace::Call& call;
  std::span<const trace::GpuRecord> records;
  ApiId api;
  Nanos duration;
  /// The operator that it belongs to, or null.
  const OpenRange* op;
  /// The timed record that starts first, or null.
  const trace::GpuRecord* first_record;
  /// The time for which the GPU stood idle until that record.
  Extent idle_gap;
};

struct AttributedRecord {
  const trace::GpuRecord& record;
  ActivityId activity;
  Nanos duration;
  /// Null if it is not in the trace. So then are the ranges.
  const trace::Call* call;
  /// The range that gets its self time, and the operator that it belongs to. Either may be null.
  const OpenRange* owner;
  const OpenRange* op;
};

/// A call of a module, or of a function of the user's.
struct CodeCall {
  bool is_module;
  CodePlace place;
};

struct AttributedAllocation {
  const trace::Allocation& allocation;
  /// The operator that made it, or null.
  const OpenRange* op;
};

/// Receives a trace's events once they are attributed, in the host's order, and keeps whatever totals it likes.
/// docs/architecture.md shows how to add one.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Returns false if it wants nothing more of this trace. It is then not called again.
  virtual bool start(const WalkState&) { return true; }
  /// Whether it uses LaunchedWork::overlap, which is costly to find.
  virtual bool needs_overlap() const { return false; }

  /// These two come for every range, also outside the reported phases: see OpenRange::in_scope.
  virtual void on_range_begin(const WalkState&, const OpenRange&) {}
  virtual void on_range_end(const WalkState&, const EndedRange&) {}

  /// These two come only in the reported phases, around all that the iteration holds. An inferred iteration ends when
  /// the first event after it comes.
  virtual void on_iteration_begin(const WalkState&) {}
  virtual void on_iteration_end(const WalkState&, const Iteration&) {}

  /// These come only in the reported phases. A call comes before its records.
  virtual void on_code_call(const WalkState&, const CodeCall&) {}
  virtual void on_mark(const WalkState&, const trace::Event&) {}
  virtual void on_allocation(const WalkState&, const AttributedAllocation&) {}
  virtual void on_call(const WalkState&, const AttributedCall&) {}
  /// Comes in place of on_call() unless trace::Call::is_recorded(). Its `api` means nothing.
  virtual void on_unrecorded_launch(const WalkState&, const AttributedCall&) {}
  virtual void on_record(const WalkState&, const AttributedRecord&) {}

  virtual void on_unreported_record(const WalkState&, const trace::GpuRecord&) {}

  /// It may add warnings.
  virtual void finish(const WalkState&, TraceInfo&) {}
};

}  // namespace optally::report
