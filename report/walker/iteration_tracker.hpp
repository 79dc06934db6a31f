#pragma once

#include "report/walker/collector.hpp"
#include "report/walker/repeats.hpp"

namespace optally::report {

/// Measures each process's current iteration, and tells the collector when one begins and ends.
class IterationTracker {
 public:
  IterationTracker(const WalkState& at, Collector& collector, const Repeats& repeats);

  /// For a range that is an iteration.
  void begin_marked(TextId name);
  void end_marked(bool whole);

  bool infers_from_launches() const {
    return processes_[at_.process].inference.has_value() && !infers_from_operators();
  }
  bool infers_from_operators() const {
    const std::optional<Inference>& inference = processes_[at_.process].inference;
    return inference && inference->activity == TextId::empty;
  }
  /// Comes before each launch or operator that iterations are inferred from. `extent` is that of its GPU work, or its
  /// beginning on the host.
  void advance(TextId activity, TextId op, uint64_t blocks, Extent extent);

  void add_launched(Nanos duration) {
    Iteration& iteration = processes_[at_.process].current;
    iteration.gpu += duration;
    ++iteration.gpu_calls;
  }
  void add_operator(const TimeSums& sums);

  /// Ends the inferred iteration of the current process at the end of the trace.
  void finish_process();

  /// As TraceInfo::cut_iterations.
  std::set<std::pair<uint32_t, int64_t>> cut;

 private:
  /// The host may run far ahead of the GPU, so an inferred iteration is timed by its work: from its start to the
  /// next's.
  struct Inference {
    TextId activity;
    TextId op;
    std::optional<uint64_t> blocks;
    Period period;
    bool counted_all;

    size_t anchors = 0;
    bool is_open = false;
    /// Of the open iteration.
    size_t length = 0;
    Extent work;
    /// From the end of the previous iteration's work to the start of the next.
    Nanos pause = 0;
  };

  struct ProcessIterations {
    Iteration current;
    /// ScopeTracker::selected_time() at its start.
    Nanos began = 0;
    int64_t ended_iterations = 0;
    int64_t whole_iterations = 0;
    std::optional<Inference> inference;
  };

  void begin(TextId name);
  void end(Nanos wall, bool whole);
  void end_last_inferred();

  const WalkState& at_;
  Collector& collector_;
  std::vector<ProcessIterations> processes_;
};

}  // namespace optally::report
