#include "trace/normalise/call_index.hpp"

#include <algorithm>

#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {

CallIndex::CallIndex(const InMemoryTrace& trace, bool per_process)
    : spans_(trace.spans()), per_process_(per_process), calls_(trace.store()) {
  const auto comes_first = [&](const Entry& a, const Entry& b) {
    if (key(a) != key(b)) return key(a) < key(b);
    return std::pair(spans_[a.span].start, spans_[b.span].end) < std::pair(spans_[b.span].start, spans_[a.span].end);
  };
  SpillSorter<Entry, decltype(comes_first)> sorter(trace.store(), comes_first);
  for (uint32_t index = 0; const HostSpan& span : spans_) {
    if (span.kind == EventKind::call && span.id != 0) {
      sorter.add({span.id, trace.catalog().threads[span.thread].process, index});
    }
    ++index;
  }
  sorter.each([&](const Entry& call) {
    // Of calls that have the same id and lie inside each other, the outermost owns the records.
    const bool is_inner =
        !calls_.empty() && key(calls_.back()) == key(call) && spans_[call.span].end <= spans_[calls_.back().span].end;
    if (!is_inner) calls_.push_back(call);
  });
}

size_t CallIndex::search_from(size_t hint, auto is_before) const {
  size_t first = hint;
  size_t last = hint;
  for (size_t step = 1; first > 0 && !is_before(calls_[first - 1]); step *= 2) {
    last = first - 1;
    first -= std::min(step, first);
  }
  for (size_t step = 1; last < calls_.size() && is_before(calls_[last]); step *= 2) {
    first = last + 1;
    last = std::min(last + step, calls_.size());
  }
  return std::partition_point(calls_.begin() + first, calls_.begin() + last, is_before) - calls_.begin();
}

std::optional<CallIndex::Entry> CallIndex::find(const GpuRecord& record) {
  const std::pair wanted(record.correlation, record.process);
  last_found_ = search_from(last_found_, [&](const Entry& call) { return key(call) < wanted; });
  if (last_found_ == calls_.size() || key(calls_[last_found_]) != wanted) return std::nullopt;
  // Correlation ids wrap around in a long trace, so take the last call that started before the work.
  const size_t later = search_from(last_found_ + 1, [&](const Entry& call) {
    return key(call) == wanted ? spans_[call.span].start <= record.start : key(call) < wanted;
  });
  return calls_[std::max(later, last_found_ + 1) - 1];
}

std::optional<uint32_t> CallIndex::first_process() const {
  return calls_.empty() ? std::nullopt : std::optional(calls_.front().process);
}

}  // namespace optally::trace
