#pragma once

// What a CUDA runtime asks of the stand-in driver. The tracer's scenarios (gpu.cpp) and the emulated device
// (tests/emulator) are both built on it.

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <vector>

#include "tests/cupti_tracer/stand_in/tool.hpp"

#pragma GCC visibility push(default)
namespace stand_in {

/// Does what the first CUDA call of a process does: it loads an injected tool and creates a context. Later calls do
/// nothing.
void initialize();

/// A runtime call that queues `work`, or adds it to this thread's capture. It takes as long as the quickest real one.
void call(CUpti_CallbackId id, std::vector<Work> work = {});

/// A driver call that only has callbacks.
void driver_call(CUpti_CallbackId id);

/// Sleeps until the queued work's time has passed.
void wait();

void begin_capture();
std::vector<Work> end_capture();

/// Gives each node a new id, and reports it as both created and cloned.
std::vector<Work> instantiate(std::vector<Work> nodes);

}  // namespace stand_in
#pragma GCC visibility pop
