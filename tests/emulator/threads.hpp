#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <source_location>

// Runs a kernel's threads on the host, one at a time. A thread that has to wait for others keeps its place on a fiber.
// Blocks, warps and lanes take their turns in a shuffled order, so code that counts on one gives wrong results.
namespace optally::test::emulator {

/// CUDA's built-in variables, for the thread that is running.
struct Coordinates {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
};
extern Coordinates running;

/// Calls `thread` once for each thread of the grid. What CUDA leaves undefined ends the process with a message that
/// names the kernel and the thread: a divergent barrier, a wrong shuffle mask, a misaligned or an illegal access.
void run_grid(const char* kernel, dim3 grid, dim3 block, const std::function<void()>& thread);

/// __syncthreads.
void barrier(std::source_location where);

/// __shfl_xor_sync, of up to 8 bytes.
uint64_t shuffle_xor(unsigned mask, uint64_t value, int lane_mask);

/// The mangled name of a kernel, which is what CUPTI reports.
const char* symbol_of(const void* function);

}  // namespace optally::test::emulator
