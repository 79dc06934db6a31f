// What XLA's CUPTI and ROCm tracers say of GPU work, of the calls that launch it, and of allocations.
#pragma once

#include <string>

#include "trace/import/xla/xla_event.hpp"

namespace optally::trace {

/// The record of an event on a stream, without its name, device and stream. Nothing if it is not work.
std::optional<GpuRecord> xla_gpu_record(const XlaEvent& event);

/// The function that a host event with a correlation id stands for. On CUDA, XLA names a launch after its kernel and a
/// copy after its direction. They come from the driver API.
std::string_view xla_api_name(const XlaEvent& event);

/// Reads a `MemoryAllocation` or `MemoryDeallocation`. Nothing for a GPU's pools other than the main one.
std::optional<Allocation> xla_allocation(const XlaEvent& event);

}  // namespace optally::trace
