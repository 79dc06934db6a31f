#include "trace/export/lanes.hpp"

#include <algorithm>

namespace optally::trace {
namespace {

/// Past this, the gaps between the oldest slices are forgotten. That can cost a lane, but never breaks the nesting.
constexpr size_t max_intervals = 16384;
/// Trying every lane would take quadratic time where thousands of slices overlap.
constexpr size_t searched_lanes = 64;

using Covered = std::vector<Interval>;

void join(Covered& lane, Covered::iterator first, Covered::iterator last) {
  if (last - first < 2) return;
  first->end = (last - 1)->end;
  lane.erase(first + 1, last);
}

bool fit(Covered& lane, Interval slice) {
  if (lane.empty() || lane.back().end <= slice.start) {
    lane.push_back(slice);
    return true;
  }
  const auto first = std::ranges::upper_bound(lane, slice.start, {}, &Interval::end);
  const auto last = std::ranges::lower_bound(first, lane.end(), slice.end, {}, &Interval::start);
  if (first != last && (first->start < slice.start || (last - 1)->end > slice.end)) return false;
  lane.insert(lane.erase(first, last), slice);
  return true;
}

}  // namespace

size_t Lanes::place(Interval slice, Nanos settled) {
  size_t index = 0;
  for (;; ++index) {
    if (index == searched_lanes) return place_in_overflow(slice);
    if (index == lanes_.size()) lanes_.emplace_back();
    if (fit(lanes_[index], slice)) break;
  }
  Covered& lane = lanes_[index];
  auto first_settled = lane.end();
  while (first_settled != lane.begin() && (first_settled - 1)->start >= settled) --first_settled;
  join(lane, first_settled, lane.end());
  if (lane.size() > max_intervals) join(lane, lane.begin(), lane.begin() + max_intervals / 4);
  return index;
}

size_t Lanes::place_in_overflow(Interval slice) {
  size_t index = searched_lanes + overflow_.size();
  if (!overflow_.empty() && overflow_.top().first <= slice.start) {
    index = overflow_.top().second;
    overflow_.pop();
  }
  overflow_.emplace(slice.end, index);
  return index;
}

}  // namespace optally::trace
