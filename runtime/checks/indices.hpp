#pragma once

#include "runtime/executor/executor.hpp"

// A kernel cannot throw, so it clamps an index that is out of range. Those known at load are checked there.
namespace optally::runtime {

/// Whether it is a gather or a scatter whose indices another node computes.
bool has_computed_indices(const Graph& graph, const Node& node);

/// Throws, naming the node, if it is about to use a computed index that is out of range.
void check_indices(const Executor& executor, const Node& node);

}  // namespace optally::runtime
