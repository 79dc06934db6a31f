#pragma once

#include <list>

#include "report/part/part_plan.hpp"
#include "report/walker/autograd_threads.hpp"
#include "trace/batcher.hpp"

namespace optally::report {

/// Passes on the events of one read that a TracePart selects. A range that crosses the edge of the selection is cut
/// there, so the result is a whole trace. Ranges named `selection_range` are added around what is selected.
class PartFilter {
 public:
  struct AddedNames {
    trace::NameId domain = 0;
    trace::NameId selection = 0;
    trace::NameId iteration = 0;
  };

  /// The catalog is complete.
  PartFilter(const trace::Catalog& catalog, const Scope& scope, const PartPlan& plan, AddedNames added,
             const trace::Sink& sink);

  void consume(const trace::Batch& batch);
  void finish();

  // For trace::visit_event().
  void on_range_begin(const trace::Event& event);
  void on_range_end(const trace::Event& event);
  void on_mark(const trace::Event& event);
  void on_call(const trace::Event& event, const trace::Call& call, std::span<const trace::GpuRecord> records);
  void on_allocation(const trace::Event& event, const trace::Allocation& allocation);
  void on_orphan(const trace::Event& event, const trace::GpuRecord& record);

 private:
  /// A range that is open in the whole trace.
  struct SourceRange {
    trace::Event begin;
    /// A phase or an iteration. --within does not cut these, so that an iteration is the selected part of it.
    bool is_frame = false;
    bool matches = false;
    bool is_code = false;
    /// Whether a piece of it is missing before the one that is sent next.
    bool is_cut = false;
    /// Its index in the part, while it is open there.
    std::optional<uint32_t> sent;
  };

  struct ThreadState {
    std::list<SourceRange> open;
    /// How many of them match --within.
    uint32_t matches = 0;
    bool selected = false;
  };

  struct ProcessState {
    std::vector<uint32_t> threads;
    /// Those that have had a frame, and those that have worked for another.
    trace::HashSet<uint32_t> frame_threads;
    trace::HashSet<uint32_t> autograd_threads;
    bool in_window = false;
    /// Whether it is in a window and between --from and --to.
    bool selectable = false;
    uint32_t selected_threads = 0;
    /// The range that marks the selection, and its thread.
    uint32_t selection = 0;
    uint32_t selection_thread = 0;
  };

  ProcessState& process_of(uint32_t thread) { return processes_[catalog_.threads[thread].process]; }
  bool is_in_time(trace::Nanos time) const { return time >= from_ && time < to_; }
  bool matches(const RangeInfo& range);

  /// Passes the edges of windows and of the time that come before the next event, which is at `time`.
  void advance(trace::Nanos time);
  void pass_window_edges();
  void pass_time_edges(trace::Nanos time);
  void pass_window_edge(const WindowEdge& edge);
  void update_process(ProcessState& process, trace::Nanos time);
  /// Starts or stops sending the thread's events, as it has come to be selected or not.
  void update_thread(uint32_t thread, trace::Nanos time);

  void send_begin(SourceRange& range, trace::Nanos time);
  void send_end(SourceRange& range, trace::Nanos time, uint8_t flags);
  /// Sends the beginnings of the thread's open ranges, up to the innermost frame or to the last.
  void resume_ranges(uint32_t thread, trace::Nanos time, bool only_frames);
  /// Ends the thread's ranges, inside its innermost frame or all of them.
  void cut_ranges(uint32_t thread, trace::Nanos time, bool keep_frames);

  const trace::Catalog& catalog_;
  const TracePart& part_;
  const PartPlan& plan_;
  AddedNames added_;
  trace::Batcher batcher_;

  RowIndex rows_;
  NameResolver names_;
  AutogradThreads autograd_;
  IdVector<RangeId, std::optional<bool>> matching_ranges_;
  /// By index into Catalog::captured.
  std::vector<bool> captured_in_match_;

  trace::Nanos from_ = INT64_MIN;
  trace::Nanos to_ = INT64_MAX;
  enum class Time : uint8_t { before, inside, after } time_ = Time::before;
  /// That of the last event that has one on the host.
  std::optional<trace::Nanos> now_;
  bool marked_origin_ = false;
  uint64_t events_ = 0;
  size_t next_edge_ = 0;
  std::vector<ThreadState> threads_;
  /// By Event::index. It is empty for a range that is not passed on.
  IdVector<uint32_t, std::optional<std::list<SourceRange>::iterator>> open_ranges_;
  std::vector<ProcessState> processes_;
};

}  // namespace optally::report
