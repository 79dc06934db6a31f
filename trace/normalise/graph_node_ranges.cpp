#include "trace/normalise/graph_node_ranges.hpp"

#include <algorithm>
#include <tuple>

namespace optally::trace {

void GraphNodeRanges::add(int64_t node, const Creation& creation) {
  // A clone is listed twice, and only one of the two names its original.
  const NodeKey key{trace_.catalog().threads[creation.thread].process, node};
  Creation& known = creations_.try_emplace(key, creation).first->second;
  if (creation.original != 0) known.original = creation.original;
}

void GraphNodeRanges::find_ranges() {
  if (creations_.empty()) return;
  struct Node {
    NodeKey key;
    Creation creation;
  };
  std::vector<Node> nodes;
  nodes.reserve(creations_.size());
  for (const auto& [key, creation] : creations_) nodes.push_back({key, creation});
  const auto moment_of = [](const Node& node) { return std::pair(node.creation.thread, node.creation.time); };
  std::ranges::sort(nodes, {}, moment_of);

  struct Range {
    uint32_t thread;
    Nanos start;
    Nanos end;
    RangeLabel label;
    uint32_t graph_range = 0;
  };
  std::vector<Range> ranges;
  for (const HostSpan& span : trace_.spans()) {
    if (span.kind != EventKind::range_begin) continue;
    // Graphs are captured once and replayed for long, so few ranges have a node in them.
    const auto next = std::ranges::lower_bound(nodes, std::pair(span.thread, span.start), {}, moment_of);
    if (next != nodes.end() && moment_of(*next) <= std::pair(span.thread, span.end)) {
      ranges.push_back({span.thread, span.start, span.end, {span.name, span.domain}});
    }
  }
  std::ranges::stable_sort(ranges, {},
                           [](const Range& range) { return std::tuple(range.thread, range.start, -range.end); });

  std::vector<Range*> open;
  auto next = ranges.begin();
  for (const Node& node : nodes) {
    const std::pair moment = moment_of(node);
    for (; next != ranges.end() && std::pair(next->thread, next->start) <= moment; ++next) open.push_back(&*next);
    std::erase_if(open, [&](const Range* range) { return std::pair(range->thread, range->end) < moment; });
    GraphNodes& process_nodes = nodes_of(node.key.process);
    process_nodes.create(node.key.node, open);
    // This enters its ranges in the catalog, which so has them in the order of capture and not of replay.
    process_nodes.replay(node.key.node);
  }

  // Ids rise as nodes are created, so an original comes before its clones.
  for (const auto& [key, creation] : creations_) {
    if (creation.original != 0) nodes_of(key.process).clone(key.node, creation.original);
  }
}

uint32_t GraphNodeRanges::captured(uint32_t process, int64_t node) {
  return nodes_of(process).replay(node).value_or(0);
}

GraphNodes& GraphNodeRanges::nodes_of(uint32_t process) {
  return nodes_by_process_.try_emplace(process, captured_).first->second;
}

}  // namespace optally::trace
