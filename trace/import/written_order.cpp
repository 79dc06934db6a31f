#include "trace/import/written_order.hpp"

#include <algorithm>

namespace optally::trace {

void WrittenOrder::add_span(uint32_t index, EventKind kind, Nanos made_after) {
  if (kind == EventKind::range_begin) kind = EventKind::range_end;
  events_.push_back({made_after, index, kind});
}

void WrittenOrder::add_record(uint32_t index, bool orphan) {
  const bool owned = !orphan && !events_.empty() && events_.back().kind == EventKind::call;
  owners_.push_back(owned ? events_.back().index : InMemoryTrace::no_owner);
  if (!owned) events_.push_back({0, index, EventKind::orphan});
}

bool WrittenOrder::apply(InMemoryTrace& trace) {
  using OrderedEvent = InMemoryTrace::OrderedEvent;
  const auto& spans = trace.spans();

  // The begins go to their positions first.
  constexpr OrderedEvent vacant{0, 0, EventKind::range_end};
  const size_t ranges = std::ranges::count(events_, EventKind::range_end, &OrderedEvent::kind);
  SpillVector<OrderedEvent> events(trace.store(), events_.size() + ranges, vacant);
  for (const OrderedEvent& event : events_) {
    if (event.kind != EventKind::range_end) continue;
    const HostSpan& range = spans[event.index];
    if (range.id >= events.size() || events[range.id].kind == EventKind::range_begin) return false;
    events[range.id] = {range.start, event.index, EventKind::range_begin};
  }

  // The other events fill the positions that are left, in the file's order.
  auto next = events_.begin();
  Nanos now = INT64_MIN;
  for (size_t position = 0; position < events.size(); ++position) {
    OrderedEvent& event = events[position];
    if (event.kind != EventKind::range_begin) event = *next++;
    switch (event.kind) {
      case EventKind::range_begin:
        break;
      case EventKind::range_end:
        if (spans[event.index].id > position) return false;
        event.time = spans[event.index].end;
        break;
      case EventKind::mark:
      case EventKind::allocation:
      case EventKind::call: {
        const HostSpan& span = spans[event.index];
        event.time = span.start + std::clamp<Nanos>(event.time, 0, span.end - span.start);
        break;
      }
      case EventKind::orphan:
        continue;
    }
    if (event.time < now) return false;
    now = event.time;
  }
  trace.arrange(std::move(events), std::move(owners_));
  return true;
}

}  // namespace optally::trace
