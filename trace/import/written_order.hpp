#pragma once

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// Recovers the exact order of an export's events, which timestamps do not give where they tie. An export lists events
/// in order, with a call's records after the call. A range is listed where it ends, and its HostSpan::id is the
/// position of its begin among all events.
class WrittenOrder {
 public:
  explicit WrittenOrder(SpillStore& store) : events_(store), owners_(store) {}

  /// Each takes an index into the trace, in the file's order.
  void add_span(uint32_t index, EventKind kind, Nanos made_after);
  void add_record(uint32_t index, bool orphan);

  /// Arranges the trace. Returns false, having done nothing, if events were removed or moved since the export.
  bool apply(InMemoryTrace& trace);

 private:
  /// All but the begins of ranges. Until apply(), their times count from the start of their spans.
  SpillVector<InMemoryTrace::OrderedEvent> events_;
  SpillVector<uint32_t> owners_;
};

}  // namespace optally::trace
