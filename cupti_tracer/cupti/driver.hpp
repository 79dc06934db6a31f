#pragma once

#include <string>

namespace optally::tracer {

/// The newest CUDA that the driver runs, such as 12080. It is 0 if there is no driver, or only the toolkit's stub. This
/// loads the driver without initialising it.
int driver_version();

/// Such as "CUDA 12.8".
std::string cuda_release(int version);

bool driver_is_initialized();

/// Waits for this thread's context and every active primary context. It creates none, and does nothing in a program
/// that has not initialised CUDA.
void synchronize_contexts();

}  // namespace optally::tracer
