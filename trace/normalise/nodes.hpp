// For profilers that time the nodes of a graph, say which node a kernel ran for, and record no API calls.
#pragma once

#include <vector>

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// Times that were cut to whole microseconds put a short node at the very start or end of its neighbour, which would
/// count as inside it. This moves such nodes apart by nanoseconds, and keeps their durations. `nodes` are indexes into
/// the spans.
void separate_nodes(InMemoryTrace& trace, std::vector<uint32_t> nodes);

/// Adds GPU work that the range with this index launched, with a launch that is not Call::is_recorded(). That is put as
/// late as it can have been, so that no work seems to have waited in a queue unless it did. The trace must have no
/// calls of its own, and the range must not move afterwards.
void add_work_of_range(InMemoryTrace& trace, uint32_t range, GpuRecord record);

}  // namespace optally::trace
