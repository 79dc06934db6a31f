#pragma once

// What the scenarios ask of a GPU. real_gpu.cu does it with CUDA, and stand_in/driver.cpp pretends to.

#include <cstddef>
#include <functional>

#pragma GCC visibility push(default)
namespace gpu {

/// Reports show these as `alpha` and `beta`.
enum class Kernel { alpha, beta };

void initialize();
/// Each thread has a stream of its own.
void launch(Kernel kernel, int microseconds = 1);
void upload(size_t bytes);
void clear(size_t bytes);
/// Calls cudaGetDevice, cudaEventQuery and cudaStreamQuery, which are muted by default.
void query();
void synchronize();
void set_profiler(bool on);
/// Captures the launches of `work` into a graph, and returns a function that replays it.
std::function<void()> capture(const std::function<void()>& work);

}  // namespace gpu
#pragma GCC visibility pop
