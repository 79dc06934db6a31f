#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "trace/export/tracks.hpp"
#include "trace/hash_map.hpp"

namespace optally::trace {

/// Where a range's GPU work lies: from the first start to the last end on each stream.
class Projection {
 public:
  struct Extent {
    TrackPair* stream;
    Interval interval;
  };

  void add(TrackPair* stream, Interval interval) {
    const size_t index = index_of(stream);
    if (index == extents_.size()) extents_.push_back({stream, interval});
    Interval& known = extents_[index].interval;
    known = {std::min(known.start, interval.start), std::max(known.end, interval.end)};
  }

  void add(const Projection& inner) {
    for (const auto& [stream, interval] : inner.extents_) add(stream, interval);
  }

  const std::vector<Extent>& extents() const { return extents_; }

 private:
  /// The size of `extents_` for a new stream.
  size_t index_of(const TrackPair* stream) {
    constexpr size_t most_searched = 16;
    if (extents_.size() <= most_searched)
      return std::ranges::find(extents_, stream, &Extent::stream) - extents_.begin();
    if (!indexes_) {
      indexes_.emplace();
      for (const Extent& extent : extents_) indexes_->try_emplace(extent.stream, indexes_->size());
    }
    return indexes_->try_emplace(stream, extents_.size()).first->second;
  }

  std::vector<Extent> extents_;
  /// Only for the rare range that has many streams.
  std::optional<HashMap<const TrackPair*, size_t>> indexes_;
};

}  // namespace optally::trace
