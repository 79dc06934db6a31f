#include "trace/normalise/in_memory_trace.hpp"

#include <algorithm>
#include <queue>
#include <stdexcept>
#include <tuple>

#include "trace/batcher.hpp"
#include "trace/nested_calls.hpp"
#include "trace/normalise/call_index.hpp"
#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {
namespace {

/// Times are kept within 2^62 ns of 0, up to the year 2116, so that their differences cannot overflow.
Nanos checked(Nanos time, Nanos offset = 0) {
  Nanos sum = 0;
  if (__builtin_add_overflow(time, offset, &sum) || sum >= Nanos{1} << 62 || sum <= -(Nanos{1} << 62)) {
    throw std::runtime_error("a timestamp is out of range");
  }
  return sum;
}

/// Returns the value's index, which must fit in 32 bits.
template <class Value>
uint32_t append_indexed(SpillVector<Value>& values, const Value& value) {
  if (values.size() == 4'000'000'000) throw std::runtime_error("the trace is over the limit of 4 billion events");
  values.push_back(value);
  return values.size() - 1;
}

}  // namespace

uint32_t InMemoryTrace::process(int64_t pid) {
  const auto [entry, added] = processes_.try_emplace(pid, catalog_.processes.size());
  if (added) catalog_.processes.push_back({.pid = pid});
  return entry->second;
}

uint32_t InMemoryTrace::thread(int64_t pid, int64_t tid) {
  const std::pair ids(pid, tid);
  // Most events have the thread of the one before.
  if (last_thread_ < threads_.size() && threads_.values()[last_thread_].first == ids) {
    return threads_.values()[last_thread_].second;
  }
  const auto [entry, added] = threads_.try_emplace(ids, catalog_.threads.size());
  if (added) catalog_.threads.push_back({.process = process(pid), .tid = tid});
  last_thread_ = entry - threads_.begin();
  return entry->second;
}

uint32_t InMemoryTrace::device(int64_t ordinal) {
  const auto [entry, added] = devices_.try_emplace(ordinal, catalog_.devices.size());
  if (added) catalog_.devices.push_back({.ordinal = ordinal});
  return entry->second;
}

uint32_t InMemoryTrace::add(HostSpan span) {
  span.end = std::max(checked(span.start), checked(span.end));
  latest_ = std::max(latest_, span.end);
  has_driver_calls_ |= span.api == Api::driver;
  has_runtime_calls_ |= span.kind == EventKind::call && span.api == Api::runtime;
  return append_indexed(spans_, span);
}

uint32_t InMemoryTrace::add(GpuRecord record) {
  // CUPTI writes 0 for a timestamp that it missed. But a trace may count from 0, so a start of 0 is accepted if the end
  // is within a day of it.
  constexpr Nanos day = 86'400'000'000'000;
  if (record.end < record.start || (record.start == 0 && (record.end == 0 || record.end > day))) record.timed = false;
  if (record.timed) {
    latest_ = std::max({latest_, checked(record.start), checked(record.end)});
  } else {
    record.start = record.end = 0;
  }
  return append_indexed(records_, record);
}

uint32_t InMemoryTrace::add(Nanos time, uint32_t thread, const Allocation& allocation) {
  const uint32_t index = append_indexed(allocations_, allocation);
  return add(HostSpan{.start = time, .end = time, .id = index, .thread = thread, .kind = EventKind::allocation});
}

void InMemoryTrace::add(Overhead overhead) {
  overhead.end = std::max(checked(overhead.start), checked(overhead.end));
  catalog_.overheads.push_back(overhead);
}

void InMemoryTrace::shift(Nanos offset) {
  if (offset == 0) return;
  const auto move = [&](auto& item) {
    item.start = checked(item.start, offset);
    item.end = checked(item.end, offset);
  };
  if (latest_ != INT64_MIN) latest_ = checked(latest_, offset);
  std::ranges::for_each(spans_, move);
  std::ranges::for_each(catalog_.overheads, move);
  for (GpuRecord& record : records_) {
    if (record.timed) move(record);
  }
}

SpillVector<uint32_t> InMemoryTrace::find_owners() {
  SpillVector<uint32_t> owners(store_);
  if (records_.empty()) return owners;
  CallIndex calls(*this, records_.front().process != any_process);
  for (GpuRecord& record : records_) {
    const std::optional<CallIndex::Entry> owner = calls.find(record);
    owners.push_back(owner ? owner->span : no_owner);
    if (record.process != any_process) continue;
    if (catalog_.processes.empty()) process(0);
    record.process = owner ? owner->process : calls.first_process().value_or(0);
  }
  return owners;
}

SpillVector<InMemoryTrace::OrderedEvent> InMemoryTrace::sorted_events(const SpillVector<uint32_t>& owners) const {
  // Of what starts together on a thread, the longer encloses the shorter, and a range encloses a call as long as it.
  const auto starts_first = [&](const OrderedEvent& a, const OrderedEvent& b) {
    if (a.time != b.time) return a.time < b.time;
    if (a.kind == EventKind::orphan || b.kind == EventKind::orphan) return a.kind < b.kind;
    const HostSpan& x = spans_[a.index];
    const HostSpan& y = spans_[b.index];
    return std::tie(x.thread, y.end, x.kind, x.id) < std::tie(y.thread, x.end, y.kind, y.id);
  };
  SpillSorter<OrderedEvent, decltype(starts_first)> starts(store_, starts_first);
  for (uint32_t index = 0; const HostSpan& span : spans_) starts.add({span.start, index++, span.kind});
  for (uint32_t index = 0; index < owners.size(); ++index) {
    if (owners[index] == no_owner) starts.add({records_[index].start, index, EventKind::orphan});
  }

  struct OpenRange {
    Nanos end;
    uint32_t thread;
    uint32_t span;
    size_t place;
  };
  const auto ends_later = [](const OpenRange& a, const OpenRange& b) {
    return std::tie(a.end, a.thread, b.place) > std::tie(b.end, b.thread, a.place);
  };
  std::priority_queue<OpenRange, std::vector<OpenRange>, decltype(ends_later)> open;
  SpillVector<OrderedEvent> events(store_);
  const auto close_while = [&](const auto& is_over) {
    for (; !open.empty() && is_over(open.top()); open.pop()) {
      events.push_back({open.top().end, open.top().span, EventKind::range_end});
    }
  };

  starts.each([&](const OrderedEvent& event) {
    if (event.kind == EventKind::range_begin || (event.kind != EventKind::orphan && !open.empty())) {
      const HostSpan& span = spans_[event.index];
      // Its thread's later spans usually follow it.
      constexpr size_t spans_ahead = 8;
      spans_.prefetch(event.index + spans_ahead);
      // Something with no duration at the very end of a range is still inside it.
      close_while([&](const OpenRange& range) {
        return std::tuple(range.end, range.thread, false) < std::tuple(span.start, span.thread, span.end > span.start);
      });
      if (event.kind == EventKind::range_begin) open.push({span.end, span.thread, event.index, events.size()});
    }
    events.push_back(event);
  });
  close_while([](const OpenRange&) { return true; });
  return events;
}

void InMemoryTrace::arrange_by_time() {
  SpillVector<uint32_t> owners = find_owners();
  SpillVector<OrderedEvent> events = sorted_events(owners);
  arrange(std::move(events), std::move(owners));
}

void InMemoryTrace::arrange(SpillVector<OrderedEvent> events, SpillVector<uint32_t> owners) {
  events_ = std::move(events);
  std::ranges::stable_sort(catalog_.overheads, {}, &Overhead::start);
  if (has_driver_calls_ && has_runtime_calls_) remove_nested_calls(owners);
  first_record_.resize(spans_.size(), end_of_list);
  next_record_.resize(records_.size(), end_of_list);
  for (uint32_t record = owners.size(); record-- > 0;) {
    if (owners[record] != no_owner) next_record_[record] = std::exchange(first_record_[owners[record]], record);
  }
}

void InMemoryTrace::remove_nested_calls(SpillVector<uint32_t>& owners) {
  // By span. It stays empty if no call is nested.
  SpillVector<uint32_t> outer_of(store_);
  const auto on_nested = [&](const ApiCallSpan& inner, const ApiCallSpan& outer) {
    outer_of.resize(spans_.size(), no_owner);
    outer_of[inner.index] = outer.index;
  };
  NestedCallFinder finder;
  each_event([&](const OrderedEvent& event) {
    if (event.kind != EventKind::call) return;
    const HostSpan& call = spans_[event.index];
    finder.add(call.thread, {call.start, call.end, call.id, event.index, call.api}, on_nested);
  });
  if (outer_of.empty()) return;

  SpillVector<OrderedEvent> kept(store_);
  for (const OrderedEvent& event : events_) {
    if (event.kind != EventKind::call || outer_of[event.index] == no_owner) kept.push_back(event);
  }
  events_ = std::move(kept);
  for (uint32_t record = 0; record < owners.size(); ++record) {
    const uint32_t outer = owners[record] == no_owner ? no_owner : outer_of[owners[record]];
    if (outer == no_owner) continue;
    owners[record] = outer;
    if (const uint64_t id = spans_[outer].id; id != 0) records_[record].correlation = id;
  }
}

void InMemoryTrace::read(const Sink& sink) {
  size_t done = 0;
  const Sink counting = [&](const Batch& batch) {
    done += batch.events.size();
    progress_ = static_cast<double>(done) / events_.size();
    sink(batch);
  };
  Batcher batcher(counting);
  each_event([&](const OrderedEvent& event) {
    const auto [time, index, kind] = event;
    switch (kind) {
      case EventKind::range_begin: {
        const HostSpan& range = spans_[index];
        if (open_index_.empty()) open_index_.resize(spans_.size());
        open_index_[index] = batcher.begin(time, range.thread, range.name, range.domain, range.begin_flags,
                                           range.inputs, range.autograd);
        break;
      }
      case EventKind::range_end: {
        const HostSpan& range = spans_[index];
        batcher.end(time, range.thread, open_index_[index], range.end_flags);
        break;
      }
      case EventKind::mark: {
        const HostSpan& mark = spans_[index];
        batcher.mark(time, mark.thread, mark.name, mark.domain);
        break;
      }
      case EventKind::call: {
        const HostSpan& call = spans_[index];
        each_record_of(index, [&](const GpuRecord& record) { batcher.record(record); });
        batcher.call(
            time, call.thread,
            {.start = call.start, .end = call.end, .correlation = call.id, .name = call.name, .api = call.api});
        break;
      }
      case EventKind::allocation:
        batcher.allocation(time, spans_[index].thread, allocations_[spans_[index].id]);
        break;
      case EventKind::orphan:
        batcher.orphan(records_[index]);
        break;
    }
  });
  batcher.flush();
}

}  // namespace optally::trace
