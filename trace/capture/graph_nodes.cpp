#include "trace/capture/graph_nodes.hpp"

#include <algorithm>
#include <ranges>

namespace optally::capture {

uint32_t GraphNodes::add_range(uint32_t parent, Label label) {
  ranges_.push_back({.parent = parent, .label = label});
  return ranges_.size() - 1;
}

void GraphNodes::add_earlier(const GraphNodesBlock& earlier, trace::Names& names) {
  for (const GraphNodesBlock::Range& range : earlier.ranges) {
    if (range.parent >= ranges_.size()) throw Malformed();
    add_range(range.parent, {names.intern(range.name), names.intern(range.domain)});
  }
  for (const GraphNodesBlock::Node& node : earlier.nodes) {
    if (node.range >= ranges_.size()) throw Malformed();
    if (node.original != 0) {
      clone(node.id, node.original);
    } else {
      create(node.id, node.range);
    }
  }
}

// Instantiating a graph both creates and clones each node. The clone wins, in whichever order they come.
void GraphNodes::create(uint64_t node, uint32_t range) { nodes_.try_emplace(node, range); }

void GraphNodes::clone(uint64_t node, uint64_t original) {
  const std::optional<uint32_t> range = nodes_[original];
  nodes_[node] = range;
}

std::optional<uint32_t> GraphNodes::replay(uint64_t node, const std::vector<Label>& around_launch) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end() || !found->second) return std::nullopt;

  path_.clear();
  for (uint32_t range = *found->second; range != 0; range = ranges_[range].parent) path_.push_back(range);
  while (!path_.empty() && std::ranges::binary_search(around_launch, ranges_[path_.back()].label)) path_.pop_back();
  uint32_t entry = 0;
  for (const uint32_t number : std::views::reverse(path_)) {
    Range& range = ranges_[number];
    if (range.entry == 0 || range.entry_parent != entry) {
      range.entry = captured_.add({entry, range.label.name, range.label.domain});
      range.entry_parent = entry;
    }
    entry = range.entry;
  }
  return entry;
}

}  // namespace optally::capture
