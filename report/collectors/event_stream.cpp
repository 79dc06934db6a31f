#include "report/collectors/event_stream.hpp"

namespace optally::report {

void EventStream::on_iteration_begin(const WalkState& at) {
  ProcessIterations& process = iterations_[at.process];
  if (!info_.cut_iterations.contains({at.process, process.begun++})) process.current = process.whole++;
}

void EventStream::on_iteration_end(const WalkState& at, const Iteration&) { iterations_[at.process].current.reset(); }

void EventStream::on_range_begin(const WalkState& at, const OpenRange& range) {
  if (rows_ == EventRows::ranges) began_in_[range.slot] = iterations_[at.process].current;
}

void EventStream::on_range_end(const WalkState& at, const EndedRange& ended) {
  const OpenRange& range = ended.range;
  if (rows_ != EventRows::ranges || !ended.is_reported() || range.info.in_run_domain) return;
  visit_({.at = at,
          .origin = info_.origin,
          .iteration = began_in_[range.slot],
          .name = at.rows.text(range.info.name),
          .ended = &ended,
          .owner = at.ranges.around(range),
          .op = ended.op});
}

void EventStream::on_call(const WalkState& at, const AttributedCall& call) {
  if (rows_ != EventRows::calls) return;
  visit_({.at = at,
          .origin = info_.origin,
          .iteration = iterations_[at.process].current,
          .name = at.rows.name(call.api),
          .call = &call.call,
          .owner = at.ranges.owner(at.thread),
          .op = call.op});
}

void EventStream::on_record(const WalkState& at, const AttributedRecord& work) {
  if (rows_ != EventRows::records) return;
  visit_({.at = at,
          .origin = info_.origin,
          .iteration = work.call != nullptr ? iterations_[at.process].current : std::nullopt,
          .name = at.rows.name(work.activity),
          .has_thread = work.call != nullptr,
          .call = work.call,
          .record = &work.record,
          .activity = work.activity,
          .owner = work.owner,
          .op = work.op});
}

}  // namespace optally::report
