#include "report/walker/iteration_tracker.hpp"

namespace optally::report {

IterationTracker::IterationTracker(const WalkState& at, Collector& collector, const Repeats& repeats)
    : at_(at), collector_(collector), processes_(at.catalog.processes.size()) {
  for (size_t process = 0; process < repeats.size(); ++process) {
    if (const std::optional<Repeat>& repeat = repeats[process]) {
      processes_[process].inference = {at.rows.intern(repeat->activity), at.rows.intern(repeat->op), repeat->blocks,
                                       repeat->period, repeat->counted_all};
    }
  }
}

void IterationTracker::begin(TextId name) {
  ProcessIterations& process = processes_[at_.process];
  process.current = {
      .name = name, .pid = at_.catalog.processes[at_.process].pid, .index = process.whole_iterations, .start = at_.now};
  collector_.on_iteration_begin(at_);
}

void IterationTracker::end(Nanos wall, bool whole) {
  ProcessIterations& process = processes_[at_.process];
  process.current.wall = wall;
  process.current.whole = whole;
  if (whole) {
    ++process.whole_iterations;
  } else {
    cut.emplace(at_.process, process.ended_iterations);
  }
  ++process.ended_iterations;
  collector_.on_iteration_end(at_, process.current);
}

void IterationTracker::begin_marked(TextId name) {
  processes_[at_.process].began = at_.scope.selected_time(at_.process, at_.now);
  begin(name);
}

void IterationTracker::end_marked(bool whole) {
  end(length(processes_[at_.process].began, at_.scope.selected_time(at_.process, at_.now)), whole);
}

void IterationTracker::add_operator(const TimeSums& sums) {
  processes_[at_.process].current.operators.merge(sums);
  if (infers_from_operators()) processes_[at_.process].inference->work.cover(at_.now, at_.now);
}

void IterationTracker::advance(TextId activity, TextId op, uint64_t blocks, Extent extent) {
  Inference& inference = *processes_[at_.process].inference;
  const Period& period = inference.period;
  const bool is_anchor =
      activity == inference.activity && op == inference.op && blocks == inference.blocks.value_or(blocks);
  if (is_anchor && inference.anchors++ % period.stride == 0) {
    if (inference.is_open) {
      inference.pause = length(inference.work.last, extent.first);
      end(length(inference.work.first, extent.first), true);
    }
    begin(TextId::empty);
    inference.is_open = true;
    inference.length = 0;
    inference.work = {};
  }
  if (!inference.is_open) return;

  const bool is_last = inference.counted_all && inference.anchors > (period.repeats - 1) * period.stride;
  if (is_last && inference.length == period.length) return end_last_inferred();
  ++inference.length;
  inference.work.cover(extent.first, extent.last);
}

/// Nothing follows the last iteration, so it is given the pause that came before it, as far as the trace goes.
void IterationTracker::end_last_inferred() {
  Inference& inference = *processes_[at_.process].inference;
  inference.is_open = false;
  const Nanos pause = std::min(inference.pause, length(inference.work.last, at_.now));
  end(inference.work.length() + pause, inference.length >= inference.period.length);
}

void IterationTracker::finish_process() {
  const std::optional<Inference>& inference = processes_[at_.process].inference;
  if (inference && inference->is_open) end_last_inferred();
}

}  // namespace optally::report
