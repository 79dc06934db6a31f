#pragma once

#include <functional>

#include "report/collectors/profile.hpp"

namespace optally::report {

/// Visits the paths of the range tree depth first, with the depth of each. `order` has every path, and orders siblings.
void walk_tree(const RowIndex& rows, std::span<const PathId> order,
               const std::function<void(PathId, uint32_t depth)>& visit);

using RangeSet = trace::HashSet<RangeId>;

/// The ranges that get no list of their contents, by the limits in RangeContents. There are none if that did not run.
RangeSet ranges_too_deep_to_list(const Profile& profile);

/// Adds up the paths of the range tree by their range. It uses the RangeTree collector.
class RangeTotals {
 public:
  struct Sums {
    int64_t calls = 0;
    Nanos host = 0;
    Nanos self = 0;
    /// These two count time once, even where the range lies inside itself.
    Nanos total = 0;
    Nanos host_total = 0;
  };

  explicit RangeTotals(const Profile& profile);

  const Sums& operator[](RangeId range) const { return sums_[range]; }
  CallTimes times(RangeId range) const;

  /// Adds the time of each path to each range on it, once.
  IdVector<RangeId, TimeSums> sum(IdVector<PathId, TimeSums> paths) const;

  /// Turns one of RangeContents' maps into what ran under each range, at any depth.
  template <class Id>
  RowMap<Stats, RangeId, Id> contents(const RowMap<Stats, PathId, Id>& charged, const RangeSet& left_out) const;
  /// At least as many as contents() has rows, in less time.
  template <class Id>
  size_t count_contents(const RowMap<Stats, PathId, Id>& charged) const;

 private:
  struct PathLinks {
    /// Whether its range is also further up the path.
    bool recursive = false;
    std::optional<PathId> next_of_range;
  };

  /// Visits each path that is not inside its own range, with that range and a map of all that ran under the path.
  template <class Id>
  void each_subtree(const RowMap<Stats, PathId, Id>& charged, auto visit) const;

  const RowIndex& rows_;
  const RangeTree& tree_;
  IdVector<RangeId, Sums> sums_;
  /// Each range's paths, as a linked list: there may be a million ranges with one path each.
  IdVector<RangeId, std::optional<PathId>> first_path_;
  IdVector<PathId, PathLinks> links_;
};

}  // namespace optally::report
