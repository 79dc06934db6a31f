#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "trace/event.hpp"

namespace optally::trace {

struct Interval {
  Nanos start = 0;
  Nanos end = 0;
};

/// Spreads slices over lanes, so that any two in a lane are apart or nested. Viewers drop a slice that is neither.
/// A slice shares a lane with those inside it if they were placed first. Memory is bounded.
class Lanes {
 public:
  /// Returns a lane that the slice fits: the first, unless that is a high one. `settled` is a hint: the time from which
  /// no later slice is expected to begin or end among those placed so far, such as the start of the range around this
  /// one.
  size_t place(Interval slice, Nanos settled = INT64_MAX);

 private:
  size_t place_in_overflow(Interval slice);

  /// For each of the first lanes, sorted intervals that are apart and cover its slices.
  std::vector<std::vector<Interval>> lanes_;
  /// The other lanes, in which slices only follow each other: the end of each one's last slice, and its index.
  using LaneEnd = std::pair<Nanos, size_t>;
  std::priority_queue<LaneEnd, std::vector<LaneEnd>, std::greater<>> overflow_;
};

}  // namespace optally::trace
