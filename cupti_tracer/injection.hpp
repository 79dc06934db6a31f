#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cupti_tracer/destination.hpp"

namespace optally::tracer {

inline constexpr const char* nvtx_injection_variable = "NVTX_INJECTION64_PATH";
inline constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* run_folder_variable = "OPTALLY_RECORD_FOLDER";
/// If it is `all`, no API call is muted.
inline constexpr const char* api_variable = "OPTALLY_API";
/// The libcupti to load where the program has not loaded one.
inline constexpr const char* cupti_variable = "OPTALLY_CUPTI";

/// What `optally record` tells the tracer in each process of a run, through the environment.
struct Injection {
  /// It does not apply to a paused run, where each request has its own.
  Destination destination;
  /// Empty if there is none. See run_folder.hpp.
  std::string run_folder;
  /// Record only when `optally capture` asks.
  bool paused = false;
  /// Recording is limited to these times, in nanoseconds since the epoch.
  int64_t start_at = 0;
  int64_t stop_at = INT64_MAX;
  /// Record only between cudaProfilerStart and cudaProfilerStop.
  bool profiler_api = false;
  /// If not empty, record only while a range of this name is open.
  std::string range;
  std::string label;
  /// Drop the counters from the names of PyTorch's ranges, so that the names repeat.
  bool pytorch = false;

  std::vector<std::pair<std::string, std::string>> to_environment() const;
  /// Nothing in a process that `optally record` did not start.
  static std::optional<Injection> from_environment();
};

}  // namespace optally::tracer
