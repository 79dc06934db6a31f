#pragma once

#include "trace/graphs/captured_graph.hpp"

namespace optally::trace {

/// Sets GpuRecord::captured for the work of an arranged trace's graph launches, from the captures in the trace and
/// those that are `given`. What is not certain is left out, and noted in the losses. See docs/cuda-graphs.md.
void match_graph_launches(InMemoryTrace& trace, const SpillVector<NamedLaunch>& named,
                          std::span<const CapturedGraph> given);

}  // namespace optally::trace
