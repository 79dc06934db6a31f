#pragma once

#include "report/walker/collector.hpp"

namespace optally::report {

/// The GPU activities and API calls under each range. Each is kept only at the paths that it was charged to, and
/// RangeTotals::contents() adds it to the enclosing ranges.
class RangeContents final : public Collector {
 public:
  /// Work is listed under every range around it, so thousands of ranges that are open at once make millions of rows.
  /// Past this many, ranges that lie deeper than `deepest_listed` may be left out.
  static constexpr size_t always_listed_rows = 1'000'000;
  static constexpr size_t deepest_listed = 64;

  RowMap<Stats, PathId, ActivityId> activities;
  RowMap<Stats, PathId, ApiId> api_calls;
  /// Ranges whose rows are not whole, because too many others overlapped them.
  trace::HashSet<RangeId> dropped;

  void on_call(const WalkState& at, const AttributedCall& call) override {
    for (const PathId path : listed_paths(at)) api_calls[{path, call.api}].add(call.duration);
  }

  void on_record(const WalkState& at, const AttributedRecord& work) override {
    if (work.call == nullptr) return;
    for (const PathId path : listed_paths(at)) add_record(activities[{path, work.activity}], work.record);
  }

  void merge(const RangeContents& other, const IdMapping& ids) {
    ids.merge(activities, other.activities);
    ids.merge(api_calls, other.api_calls);
    for (const RangeId range : other.dropped) dropped.insert(ids(range));
  }

 private:
  std::span<const PathId> listed_paths(const WalkState& at) {
    const std::span<const PathId> paths = at.ranges.charged_paths(at.thread);
    if (paths.size() <= deepest_listed || activities.size() + api_calls.size() < always_listed_rows) return paths;
    // All but the first are detached, and so have only their own range.
    for (const PathId path : paths.subspan(deepest_listed)) dropped.insert(at.rows.range_of(path));
    return paths.first(deepest_listed);
  }
};

}  // namespace optally::report
