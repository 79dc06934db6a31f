#pragma once

#include "trace/import/xla/host_events.hpp"
#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// Adds a thread's sorted events to the trace, with the ranges that the profile has only as names: an operator around
/// its launches, and the pass, modules and line around each operator. Neighbouring operators share those.
void add_with_implied_ranges(const XlaThread& thread, const XlaOperators& operators, const XlaLaunches& launches,
                             InMemoryTrace& trace);

}  // namespace optally::trace
