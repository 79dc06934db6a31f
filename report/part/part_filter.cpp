#include "report/part/part_filter.hpp"

#include <algorithm>
#include <ranges>

namespace optally::report {

using trace::Event;
using trace::GpuRecord;
using trace::Nanos;

PartFilter::PartFilter(const trace::Catalog& catalog, const Scope& scope, const PartPlan& plan, AddedNames added,
                       const trace::Sink& sink)
    : catalog_(catalog),
      part_(scope.part),
      plan_(plan),
      added_(added),
      batcher_(sink),
      names_(catalog, scope, rows_),
      autograd_(catalog),
      threads_(catalog.threads.size()),
      processes_(catalog.processes.size(), {.in_window = plan.edges.empty()}) {
  autograd_.update_threads();
  for (uint32_t thread = 0; thread < threads_.size(); ++thread) process_of(thread).threads.push_back(thread);
  const auto after_origin = [&](Nanos time) { return plan.origin > INT64_MAX - time ? INT64_MAX : plan.origin + time; };
  if (part_.from.value_or(0) > 0) from_ = after_origin(*part_.from);
  if (part_.to) to_ = after_origin(*part_.to);

  // A captured range comes after the one around it.
  for (const trace::CapturedRange& range : catalog.captured) {
    const bool is_range = !captured_in_match_.empty();
    captured_in_match_.push_back(is_range && (captured_in_match_[range.parent] ||
                                              matches(names_.range(range.name, range.domain, range.framework))));
  }
}

bool PartFilter::matches(const RangeInfo& range) {
  std::optional<bool>& known = matching_ranges_[range.id];
  if (!known) known = part_.within && part_.within(rows_.text(range.name));
  return *known;
}

void PartFilter::consume(const trace::Batch& batch) {
  for (const Event& event : batch.events) {
    trace::visit_event(batch, event, *this);
    ++events_;
  }
}

void PartFilter::finish() {
  if (now_) {
    pass_window_edges();
    time_ = Time::after;
    for (ProcessState& process : processes_) update_process(process, *now_);
  }
  batcher_.flush();
}

void PartFilter::advance(Nanos time) {
  if (!now_) now_ = std::min(plan_.origin, time);
  // An empty selection at the trace's start makes the part count its times from there too.
  if (time >= plan_.origin && !std::exchange(marked_origin_, true)) {
    const uint32_t range = batcher_.begin(plan_.origin, 0, added_.selection, added_.domain, trace::flag::start_end);
    batcher_.end(plan_.origin, 0, range);
  }
  pass_window_edges();
  pass_time_edges(time);
  now_ = time;
}

void PartFilter::pass_window_edges() {
  for (; next_edge_ < plan_.edges.size() && plan_.edges[next_edge_].event <= events_; ++next_edge_) {
    pass_time_edges(plan_.edges[next_edge_].time);
    pass_window_edge(plan_.edges[next_edge_]);
  }
}

void PartFilter::pass_time_edges(Nanos time) {
  const auto pass = [&](Time next, Nanos edge) {
    time_ = next;
    for (ProcessState& process : processes_) update_process(process, std::max(edge, *now_));
  };
  // Python's frames may reach beyond the reported time, and are cut there.
  const Nanos first = std::max(from_, plan_.origin);
  if (time_ == Time::before && time >= first) pass(Time::inside, first);
  if (time_ == Time::inside && (time >= to_ || time > plan_.end)) pass(Time::after, std::min(to_, plan_.end));
}

void PartFilter::pass_window_edge(const WindowEdge& edge) {
  ProcessState& process = processes_[edge.process];
  now_ = edge.time;
  if (edge.inferred_on && !edge.opens) {
    std::list<SourceRange>& open = threads_[*edge.inferred_on].open;
    cut_ranges(*edge.inferred_on, edge.time, true);
    send_end(open.front(), edge.time, 0);
    open.erase(open.begin());
  }
  process.in_window = edge.opens;
  if (edge.inferred_on && edge.opens) {
    const Event begin{.time = edge.time,
                      .thread = *edge.inferred_on,
                      .name = added_.iteration,
                      .domain = added_.domain,
                      .index = UINT32_MAX};
    std::list<SourceRange>& open = threads_[begin.thread].open;
    open.insert(open.begin(), {.begin = begin, .is_frame = true});
    process.frame_threads.insert(begin.thread);
  }
  update_process(process, edge.time);
}

void PartFilter::update_process(ProcessState& process, Nanos time) {
  const bool selectable = process.in_window && time_ == Time::inside;
  if (std::exchange(process.selectable, selectable) == selectable) return;
  for (const uint32_t thread : process.threads) {
    for (SourceRange& range : threads_[thread].open) range.is_cut = range.begin.time < time;
    if (!selectable) cut_ranges(thread, time, false);
  }
  for (const uint32_t thread : process.threads) update_thread(thread, time);
}

void PartFilter::update_thread(uint32_t thread, Nanos time) {
  ThreadState& state = threads_[thread];
  ProcessState& process = process_of(thread);
  const std::optional<uint32_t> caller = autograd_.caller_of(thread);
  const bool is_within = !part_.within || state.matches > 0 || (caller && threads_[*caller].matches > 0);
  const bool selected = process.selectable && is_within;
  if (std::exchange(state.selected, selected) == selected) return;

  if (!selected) {
    cut_ranges(thread, time, true);
    if (--process.selected_threads == 0) batcher_.end(time, process.selection_thread, process.selection);
    return;
  }
  if (process.selected_threads++ == 0) {
    process.selection_thread = thread;
    process.selection = batcher_.begin(time, thread, added_.selection, added_.domain, trace::flag::start_end);
  }
  if (caller) process.autograd_threads.insert(thread);
  for (const uint32_t other : process.frame_threads) resume_ranges(other, time, true);
  resume_ranges(thread, time, false);
}

void PartFilter::send_begin(SourceRange& range, Nanos time) {
  const Event& begin = range.begin;
  const bool clipped = range.is_cut || (!range.is_frame && time > begin.time);
  range.sent = batcher_.begin(time, begin.thread, begin.name, begin.domain,
                              begin.flags | (clipped ? trace::flag::clipped : 0), begin.inputs, begin.autograd);
}

void PartFilter::send_end(SourceRange& range, Nanos time, uint8_t flags) {
  if (!range.sent) return;
  // The walker looks only at an iteration's end to see whether it is whole.
  batcher_.end(time, range.begin.thread, *range.sent, flags | (range.is_cut ? trace::flag::clipped : 0));
  range.sent.reset();
}

void PartFilter::resume_ranges(uint32_t thread, Nanos time, bool only_frames) {
  std::list<SourceRange>& open = threads_[thread].open;
  const auto end =
      only_frames ? std::ranges::find_if(std::views::reverse(open), &SourceRange::is_frame).base() : open.end();
  for (SourceRange& range : std::ranges::subrange(open.begin(), end)) {
    if (!range.sent) send_begin(range, time);
  }
}

void PartFilter::cut_ranges(uint32_t thread, Nanos time, bool keep_frames) {
  for (SourceRange& range : std::views::reverse(threads_[thread].open)) {
    if (range.is_frame && keep_frames) return;
    send_end(range, time, trace::flag::clipped);
  }
}

void PartFilter::on_range_begin(const Event& event) {
  advance(event.time);
  const RangeInfo& info = names_.range(event.name, event.domain, (event.flags & trace::flag::framework) != 0);
  // Those of an export that is itself a part give way to ours.
  if (info.marks_selection) return;
  if (!info.is_code()) autograd_.on_range_begin(event.thread, info);
  const bool is_frame = info.marks_phase || info.marks_iteration;
  if (is_frame) process_of(event.thread).frame_threads.insert(event.thread);

  ThreadState& thread = threads_[event.thread];
  SourceRange& range = thread.open.emplace_back(event, is_frame, matches(info), info.is_code());
  open_ranges_[event.index] = std::prev(thread.open.end());
  if (range.matches) ++thread.matches;
  update_thread(event.thread, event.time);
  if (thread.selected && !range.sent) send_begin(range, event.time);
}

void PartFilter::on_range_end(const Event& event) {
  advance(event.time);
  ThreadState& thread = threads_[event.thread];
  const auto found = std::exchange(open_ranges_[event.index], std::nullopt);
  if (!found) return;
  const auto range = *found;
  if (!range->is_code) autograd_.on_range_end(event.thread);
  send_end(*range, event.time, event.flags);
  const bool ends_last_match = range->matches && --thread.matches == 0;
  thread.open.erase(range);
  if (!ends_last_match) return;
  for (const uint32_t worker : std::vector(process_of(event.thread).autograd_threads.values()))
    update_thread(worker, event.time);
  update_thread(event.thread, event.time);
}

void PartFilter::on_mark(const Event& event) {
  advance(event.time);
  update_thread(event.thread, event.time);
  if (threads_[event.thread].selected) batcher_.mark(event.time, event.thread, event.name, event.domain);
}

void PartFilter::on_allocation(const Event& event, const trace::Allocation& allocation) {
  advance(event.time);
  update_thread(event.thread, event.time);
  if (threads_[event.thread].selected) batcher_.allocation(event.time, event.thread, allocation);
}

void PartFilter::on_call(const Event& event, const trace::Call& call, std::span<const GpuRecord> records) {
  advance(event.time);
  autograd_.on_call(event.thread, records);
  update_thread(event.thread, event.time);
  ThreadState& thread = threads_[event.thread];
  if (thread.selected) {
    for (const GpuRecord& record : records) batcher_.record(record);
    batcher_.call(event.time, event.thread, call);
    return;
  }

  // A graph launch may have nodes that were captured inside a matching range.
  const auto is_within = [&](const GpuRecord& record) -> bool { return captured_in_match_[record.captured]; };
  if (!process_of(event.thread).selectable || std::ranges::none_of(records, is_within)) return;
  ++thread.matches;
  update_thread(event.thread, event.time);
  for (const GpuRecord& record : std::views::filter(records, is_within)) batcher_.record(record);
  batcher_.call(event.time, event.thread, call);
  --thread.matches;
  update_thread(event.thread, event.time);
}

/// Work with no launch is in no step and no range, and goes by its own start.
void PartFilter::on_orphan(const Event&, const GpuRecord& record) {
  if (!plan_.selects_steps && !part_.within && is_in_time(record.timed ? record.start : INT64_MIN))
    batcher_.orphan(record);
}

}  // namespace optally::report
