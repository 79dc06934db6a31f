#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "cupti_tracer/capture_file.hpp"

namespace optally::tracer {

/// Remembers the ranges in which a process built its CUDA graphs, for the captures to come: a server builds them
/// once, as it starts. It only stores them; the reader gives them to trace::GraphNodes. Any thread may use it.
class GraphHistory {
 public:
  struct OpenRange {
    uint64_t began = 0;
    std::string domain;
    std::string name;
    std::optional<std::string> arguments;
  };

  /// `around` are the ranges that are open on the thread `tid`.
  void create(uint64_t node, uint32_t tid, std::vector<OpenRange> around);
  void clone(uint64_t node, uint64_t original);
  void write(CaptureFile& file);

 private:
  /// Past the limit nothing more is remembered, and reports say that the graphs were built before tracing began.
  bool has_room_for(size_t bytes);

  Mutex mutex_;
  capture::GraphNodesBlock block_;
  /// The number of each range, by its parent's number, its thread and its beginning.
  std::map<std::tuple<uint32_t, uint32_t, uint64_t>, uint32_t> numbers_;
  size_t bytes_ = 0;
};

}  // namespace optally::tracer
