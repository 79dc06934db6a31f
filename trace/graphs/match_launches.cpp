#include "trace/graphs/match_launches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "trace/graphs/graph_fit.hpp"
#include "trace/normalise/call_roles.hpp"

namespace optally::trace {
namespace {

/// What a warning says about a launch.
enum class Doubt : uint8_t { no_capture, ambiguous, branches, no_shapes, operators_only, by_order };

std::string_view explanation(Doubt doubt) {
  switch (doubt) {
    case Doubt::no_capture:
      return "no capture has the same nodes, so the work stays with the launch";
    case Doubt::ambiguous:
      return "several graphs have as many nodes and cannot be told apart, so the work stays with the launch";
    case Doubt::branches:
      return "the graph uses several streams, so nodes that no name tells apart stay with the launch";
    case Doubt::no_shapes:
      return "several graphs fit, as those of different batch sizes do, so the operators have no shapes";
    case Doubt::operators_only:
      return "several graphs fit, so the operators have no modules, lines or annotations";
    case Doubt::by_order:
      return "the capture names no kernels, so the match rests on the number, kind and order of the nodes";
  }
  return {};
}

/// How much of a capture's ranges is used.
struct Detail {
  bool shapes = true;
  /// Modules, lines and annotations.
  bool context = true;
};

/// The ranges that a launch's nodes are put in. Two captures that differ only in what is left out give equal trees.
struct RangeTree {
  std::vector<CapturedGraph::Range> ranges{CapturedGraph::Range{}};
  std::vector<uint32_t> of_node;

  bool operator==(const RangeTree&) const = default;
};

RangeTree range_tree(const GraphFit& fit, Detail detail) {
  RangeTree tree;
  // By the graph's range: itself in the tree, or the nearest around it that is kept.
  std::vector<uint32_t> kept(fit.graph->ranges.size());
  for (size_t index = 1; index < kept.size(); ++index) {
    CapturedGraph::Range range = fit.graph->ranges[index];
    range.parent = kept[range.parent];
    kept[index] = range.parent;
    if (!detail.context && !range.framework) continue;
    if (!detail.shapes) range.inputs.clear();
    kept[index] = tree.ranges.size();
    tree.ranges.push_back(std::move(range));
  }
  for (const uint32_t range : fit.ranges) tree.of_node.push_back(kept[range]);
  return tree;
}

class LaunchMatcher {
 public:
  LaunchMatcher(InMemoryTrace& trace, std::span<const CapturedGraph> own, std::span<const CapturedGraph> given)
      : trace_(trace), catalog_(trace.catalog()), own_(own), given_(given) {}

  void match() && {
    group_launches();
    for (auto& [key, replays] : replays_) find_fits(key, replays);
    for (const auto& [key, replays] : replays_) assign(key.process, replays);
    for (const auto& [doubt, launches] : doubts_) {
      add_once(catalog_.losses.notes,
               fmt::format("In {} graph launch{}, {}.", launches, launches == 1 ? "" : "es", explanation(doubt)));
    }
  }

 private:
  struct GraphKey {
    uint32_t process = 0;
    ReplayedWork work;

    auto operator<=>(const GraphKey&) const = default;
  };

  struct Launch {
    Nanos time = 0;
    /// Index into InMemoryTrace::spans().
    uint32_t call = 0;
  };

  /// The launches of a process that did the same work, in time order.
  struct Replays {
    std::vector<Launch> launches;
    /// First the given captures, then the trace's own as they ended.
    std::vector<GraphFit> fits;
    size_t given_fits = 0;
  };

  struct Verdict {
    /// GpuRecord::captured for each node; empty if the work stays with the launch.
    std::vector<uint32_t> captured;
    std::vector<Doubt> doubts;
  };

  std::vector<GpuRecord*> records_of(uint32_t call) {
    std::vector<GpuRecord*> records;
    trace_.each_record_index_of(call, [&](uint32_t record) { records.push_back(&trace_.records()[record]); });
    return records;
  }

  void group_launches() {
    CallRoles roles(catalog_.names);
    trace_.each_event([&](const InMemoryTrace::OrderedEvent& event) {
      if (event.kind != EventKind::call) return;
      const HostSpan& call = trace_.spans()[event.index];
      if (roles[call.name] != CallRole::graph_launch) return;
      std::vector<GpuRecord*> records = records_of(event.index);
      if (records.empty()) return;
      GraphKey key{catalog_.threads[call.thread].process, replayed_work(records, catalog_.names)};
      replays_[std::move(key)].launches.push_back({call.start, event.index});
    });
  }

  void find_fits(const GraphKey& key, Replays& replays) {
    const auto consider = [&](const CapturedGraph& graph) {
      if (auto fit = fit_graph(graph, key.work, catalog_.names)) replays.fits.push_back(std::move(*fit));
    };
    const std::optional<int64_t> rank = catalog_.processes[key.process].rank;
    const bool rank_is_given = rank && std::ranges::find(given_, rank, &CapturedGraph::rank) != given_.end();
    for (const CapturedGraph& graph : given_) {
      if (!rank_is_given || graph.rank == rank) consider(graph);
    }
    replays.given_fits = replays.fits.size();
    for (const CapturedGraph& graph : own_) {
      if (graph.process == key.process && graph.end <= replays.launches.back().time) consider(graph);
    }
    // A graph that was launched before any capture that fits is older than the trace, and may be launched again.
    if (fits_at(replays, replays.launches.front().time).empty()) replays.fits.clear();
    for (const GraphFit& fit : replays.fits) ++claims_[{key.process, fit.graph}];
  }

  static std::span<const GraphFit> fits_at(const Replays& replays, Nanos time) {
    size_t count = replays.given_fits;
    while (count < replays.fits.size() && replays.fits[count].graph->end <= time) ++count;
    return std::span(replays.fits).first(count);
  }

  void assign(uint32_t process, const Replays& replays) {
    // More kinds of replay than captures means that some were replayed from a capture that is not here.
    const bool capture_is_missing = std::ranges::any_of(
        replays.fits, [&](const GraphFit& fit) { return claims_.at({process, fit.graph}) > replays.fits.size(); });
    std::optional<size_t> judged;
    Verdict verdict;
    for (const Launch& launch : replays.launches) {
      const std::span<const GraphFit> fits = fits_at(replays, launch.time);
      if (judged != fits.size()) verdict = judge(fits, capture_is_missing);
      judged = fits.size();
      for (const Doubt doubt : verdict.doubts) ++doubts_[doubt];
      if (verdict.captured.empty()) continue;
      // Their order is found again here, since keeping it for every launch would take memory for every record.
      std::vector<GpuRecord*> records = records_of(launch.call);
      replayed_work(records, catalog_.names);
      for (size_t i = 0; i < records.size(); ++i) records[i]->captured = verdict.captured[i];
    }
  }

  /// Uses as much as all the captures that fit agree on.
  Verdict judge(std::span<const GraphFit> fits, bool capture_is_missing) {
    if (fits.empty()) return {.doubts = {Doubt::no_capture}};
    const bool by_name = std::ranges::all_of(fits, &GraphFit::by_name);
    const bool places_all = std::ranges::all_of(fits, &GraphFit::places_all);
    if (!by_name && !places_all) return {.doubts = {Doubt::branches}};
    if (!by_name && capture_is_missing) return {.doubts = {Doubt::ambiguous}};

    for (const Detail detail : {Detail{}, Detail{.shapes = false}, Detail{.context = false}, Detail{false, false}}) {
      if (detail.shapes && capture_is_missing) continue;
      const RangeTree tree = range_tree(fits.front(), detail);
      const auto agrees = [&](const GraphFit& other) { return range_tree(other, detail) == tree; };
      if (!std::ranges::all_of(fits.subspan(1), agrees)) continue;
      Verdict verdict{.captured = add_to_catalog(tree)};
      if (!places_all) verdict.doubts.push_back(Doubt::branches);
      if (!detail.shapes) verdict.doubts.push_back(Doubt::no_shapes);
      if (!detail.context) verdict.doubts.push_back(Doubt::operators_only);
      if (!by_name) verdict.doubts.push_back(Doubt::by_order);
      return verdict;
    }
    return {.doubts = {Doubt::ambiguous}};
  }

  std::vector<uint32_t> add_to_catalog(const RangeTree& tree) {
    const uint32_t offset = catalog_.captured.size() - 1;
    const auto in_catalog = [&](uint32_t range) { return range == 0 ? 0 : offset + range; };
    Names& names = catalog_.names;
    for (const CapturedGraph::Range& range : std::span(tree.ranges).subspan(1)) {
      catalog_.captured.push_back({in_catalog(range.parent), names.intern(range.name), names.intern(range.domain),
                                   names.intern(range.inputs), range.framework});
    }
    std::vector<uint32_t> captured(tree.of_node.size());
    std::ranges::transform(tree.of_node, captured.begin(), in_catalog);
    return captured;
  }

  InMemoryTrace& trace_;
  Catalog& catalog_;
  std::span<const CapturedGraph> own_;
  std::span<const CapturedGraph> given_;
  std::map<GraphKey, Replays> replays_;
  /// By process and capture: how many kinds of replay it fits.
  std::map<std::pair<uint32_t, const CapturedGraph*>, size_t> claims_;
  /// How many launches each applies to.
  std::map<Doubt, uint64_t> doubts_;
};

bool launches_graphs(const Names& names) {
  for (NameId name = 0; name < names.size(); ++name) {
    if (is_graph_launch(names[name])) return true;
  }
  return false;
}

}  // namespace

void match_graph_launches(InMemoryTrace& trace, const SpillVector<NamedLaunch>& named,
                          std::span<const CapturedGraph> given) {
  if (!launches_graphs(trace.catalog().names)) {
    if (!given.empty()) add_once(trace.catalog().losses.notes, "The trace launches no graph, so no capture was used.");
    return;
  }
  const std::vector<CapturedGraph> own = find_captured_graphs(trace, named);
  if (!own.empty() || !given.empty()) LaunchMatcher(trace, own, given).match();
}

}  // namespace optally::trace
