// XLA's CPU runtime runs each instruction as a thunk, which is a host event.
#pragma once

#include <span>

#include "trace/import/xla/host_events.hpp"

namespace optally::trace {

/// Marks the instructions that run others, and removes the `op_end` events. A thunk that hands its work to a thread
/// pool returns at once, so it is taken from its thread and returned, lasting until its `op_end`. No two events in one
/// list of the result overlap. The threads must be sorted.
std::vector<std::vector<XlaHostEvent>> join_thunks_to_their_ends(std::span<XlaThread> threads, XlaOperators& operators);

struct XlaStep {
  Nanos start = 0;
  Nanos end = 0;
  uint32_t thread = 0;
};

/// Whether most steps end before their instructions do. They then time only the dispatch.
bool steps_outrun_thunks(std::span<const XlaStep> steps, std::span<const XlaThread> threads,
                         const XlaOperators& operators);

}  // namespace optally::trace
