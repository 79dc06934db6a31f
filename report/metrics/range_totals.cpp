#include "report/metrics/range_totals.hpp"

#include <ranges>
#include <utility>

namespace optally::report {

void walk_tree(const RowIndex& rows, std::span<const PathId> order,
               const std::function<void(PathId, uint32_t)>& visit) {
  // Linked lists of siblings in reverse order, which is the order in which to push them on the stack.
  std::optional<PathId> last_outermost;
  IdVector<PathId, std::optional<PathId>> last_child;
  IdVector<PathId, std::optional<PathId>> previous_sibling;
  for (const PathId path : order) {
    const PathId parent = rows.parent(path);
    previous_sibling[path] = std::exchange(is_path(parent) ? last_child[parent] : last_outermost, path);
  }

  std::vector<std::pair<PathId, uint32_t>> stack;
  const auto push_siblings = [&](std::optional<PathId> path, uint32_t depth) {
    for (; path; path = previous_sibling[*path]) stack.emplace_back(*path, depth);
  };
  push_siblings(last_outermost, 0);
  while (!stack.empty()) {
    const auto [path, depth] = stack.back();
    stack.pop_back();
    visit(path, depth);
    push_siblings(last_child[path], depth + 1);
  }
}

RangeTotals::RangeTotals(const Profile& profile) : rows_(profile.rows), tree_(profile.get<RangeTree>()) {
  const std::vector<PathId> paths = rows_.paths.ids();
  std::vector<RangeId> enclosing;
  IdVector<RangeId, uint32_t> times_enclosing;
  walk_tree(rows_, paths, [&](PathId path, uint32_t depth) {
    for (; enclosing.size() > depth; enclosing.pop_back()) --times_enclosing[enclosing.back()];
    enclosing.push_back(rows_.range_of(path));
    links_[path].recursive = times_enclosing[enclosing.back()]++ > 0;
  });

  // Backwards, so that children come before their parents.
  IdVector<PathId, Nanos> beneath;
  for (const PathId path : std::views::reverse(paths)) {
    const auto [parent, range] = rows_.paths[path];
    const RangeTree::PathTotals& totals = tree_.paths[path];
    const Nanos total = beneath[path] + totals.charged;
    if (is_path(parent)) beneath[parent] += total;
    links_[path].next_of_range = std::exchange(first_path_[range], path);

    Sums& sums = sums_[range];
    sums.calls += totals.calls.host.calls();
    sums.host += totals.calls.host.total();
    sums.self += totals.self;
    if (links_[path].recursive) continue;
    sums.total += total;
    sums.host_total += totals.calls.host.total();
  }
}

IdVector<RangeId, TimeSums> RangeTotals::sum(IdVector<PathId, TimeSums> paths) const {
  IdVector<RangeId, TimeSums> sums;
  // Backwards, so that a path has its children's time before it passes that on.
  for (size_t index = rows_.paths.size(); index-- > 0;) {
    const auto path = static_cast<PathId>(index);
    const TimeSums subtree = paths[path];
    if (is_path(rows_.parent(path))) paths[rows_.parent(path)].merge(subtree);
    if (!links_[path].recursive) sums[rows_.range_of(path)].merge(subtree);
  }
  return sums;
}

CallTimes RangeTotals::times(RangeId range) const {
  CallTimes sum;
  for (auto path = first_path_[range]; path; path = links_[*path].next_of_range) sum.merge(tree_.paths[*path].calls);
  return sum;
}

template <class Id>
void RangeTotals::each_subtree(const RowMap<Stats, PathId, Id>& charged, auto visit) const {
  using Contents = trace::HashMap<Id, Stats>;
  std::vector<std::unique_ptr<Contents>> beneath(rows_.paths.size());
  for (const auto& [key, stats] : charged) {
    const auto [path, id] = key;
    std::unique_ptr<Contents>& own = beneath[index_of(path)];
    if (!own) own = std::make_unique<Contents>();
    own->emplace(id, stats);
  }

  for (size_t index = beneath.size(); index-- > 0;) {
    std::unique_ptr<Contents> own = std::move(beneath[index]);
    if (!own) continue;
    const auto path = static_cast<PathId>(index);
    const auto [parent, range] = rows_.paths[path];
    if (!links_[path].recursive) visit(range, *own);
    if (!is_path(parent)) continue;
    // Merging the smaller into the larger keeps a deep tree from taking quadratic time.
    std::unique_ptr<Contents>& outer = beneath[index_of(parent)];
    if (!outer || outer->size() < own->size()) std::swap(outer, own);
    if (!own) continue;
    for (const auto& [id, stats] : *own) (*outer)[id].merge(stats);
  }
}

template <class Id>
RowMap<Stats, RangeId, Id> RangeTotals::contents(const RowMap<Stats, PathId, Id>& charged,
                                                 const RangeSet& left_out) const {
  RowMap<Stats, RangeId, Id> result;
  each_subtree(charged, [&](RangeId range, const auto& beneath) {
    if (left_out.contains(range)) return;
    for (const auto& [id, stats] : beneath) result[{range, id}].merge(stats);
  });
  return result;
}

template RowMap<Stats, RangeId, ActivityId> RangeTotals::contents(const RowMap<Stats, PathId, ActivityId>&,
                                                                  const RangeSet&) const;
template RowMap<Stats, RangeId, ApiId> RangeTotals::contents(const RowMap<Stats, PathId, ApiId>&,
                                                             const RangeSet&) const;

template <class Id>
size_t RangeTotals::count_contents(const RowMap<Stats, PathId, Id>& charged) const {
  size_t count = 0;
  each_subtree(charged, [&](RangeId, const auto& beneath) { count += beneath.size(); });
  return count;
}

RangeSet ranges_too_deep_to_list(const Profile& profile) {
  if (!profile.has(collectors<RangeTree, RangeContents>)) return {};
  const RowIndex& rows = profile.rows;
  const RangeContents& contents = profile.get<RangeContents>();
  RangeSet deep = contents.dropped;
  IdVector<PathId, uint32_t> depths;
  for (const PathId path : rows.paths.ids()) {
    const uint32_t depth = 1 + (is_path(rows.parent(path)) ? depths[rows.parent(path)] : 0);
    depths[path] = depth;
    if (depth > RangeContents::deepest_listed) deep.insert(rows.range_of(path));
  }
  if (deep.empty()) return {};

  const RangeTotals totals(profile);
  const auto has_too_many_rows = [&](const auto& charged) {
    return totals.count_contents(charged) >
           std::max(RangeContents::always_listed_rows, RangeContents::deepest_listed * charged.size());
  };
  return has_too_many_rows(contents.activities) || has_too_many_rows(contents.api_calls) ? deep : contents.dropped;
}

}  // namespace optally::report
