#pragma once

#include <optional>

#include "runtime/executor/executor.hpp"

namespace optally::runtime {

/// What a training step multiplies its gradients by.
float loss_scale_of(const Graph& graph);

/// Tries one training step, and leaves the weights as they were. Returns a power of two that would put the largest
/// float16 gradient nearer to where it should be, or nothing if the present scale will do.
std::optional<float> better_loss_scale(Executor& executor);

}  // namespace optally::runtime
