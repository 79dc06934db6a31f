#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// The kernel that a launch call names. ROCm's calls do, and CUDA's do not.
struct NamedLaunch {
  /// Index into InMemoryTrace::spans().
  uint32_t call = 0;
  NameId kernel = 0;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
};

/// The calls between a cudaStreamBeginCapture and its cudaStreamEndCapture. It holds its own strings, since it may be
/// used for another trace than the one that it came from.
struct CapturedGraph {
  /// As CapturedRange.
  struct Range {
    uint32_t parent = 0;
    std::string name;
    std::string domain;
    std::string inputs;
    bool framework = false;

    bool operator==(const Range&) const = default;
  };

  struct Node {
    GpuKind kind = GpuKind::kernel;
    /// The innermost range around its call.
    uint32_t range = 0;
    /// Empty or 0 unless its call gives them.
    std::string kernel;
    std::array<uint32_t, 3> grid{};
    std::array<uint32_t, 3> block{};
  };

  /// Those that began during the capture and have a node under them. Entry 0 stands for none.
  std::vector<Range> ranges{Range{}};
  /// In the order of their calls.
  std::vector<Node> nodes;
  /// Whether a stream waited for an event, which is how a capture spreads to other streams.
  bool forks = false;
  /// The process that captured it, as an index into its own trace's Catalog::processes, and when it finished.
  uint32_t process = 0;
  Nanos end = 0;
  std::optional<int64_t> rank;
};

/// The captures that lie wholly in an arranged trace, in the order in which they ended. `named` is sorted by call.
std::vector<CapturedGraph> find_captured_graphs(const InMemoryTrace& trace, const SpillVector<NamedLaunch>& named);

}  // namespace optally::trace
