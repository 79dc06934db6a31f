#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "trace/capture/format.hpp"

namespace optally::capture {

struct Label {
  trace::NameId name = 0;
  trace::NameId domain = 0;

  auto operator<=>(const Label&) const = default;
};

/// Appends to Catalog::captured. A second read appends the same entries, and finds them already there.
class CapturedRanges {
 public:
  explicit CapturedRanges(std::vector<trace::CapturedRange>& entries) : entries_(entries) {}

  uint32_t add(const trace::CapturedRange& range) {
    if (count_ == entries_.size()) entries_.push_back(range);
    return count_++;
  }

 private:
  std::vector<trace::CapturedRange>& entries_;
  uint32_t count_ = 1;
};

/// Remembers the ranges that were open when each CUDA graph node of one process was created.
class GraphNodes {
 public:
  explicit GraphNodes(CapturedRanges& captured) : captured_(captured) {}

  /// Numbers an open range that has a node in it. `parent` is the number of the range around it, or 0.
  uint32_t add_range(uint32_t parent, Label label);

  /// It comes before anything else is added.
  void add_earlier(const GraphNodesBlock& earlier, trace::Names& names);
  void create(uint64_t node, uint32_t range);
  void clone(uint64_t node, uint64_t original);

  /// For a replay of `node`, its index into Catalog::captured; nothing if its creation was not seen. Outer ranges that
  /// are also among the sorted `around_launch` are left out, since a replay inside a range is no new call of it.
  std::optional<uint32_t> replay(uint64_t node, const std::vector<Label>& around_launch);

 private:
  struct Range {
    uint32_t parent = 0;
    Label label;
    /// The entry last made for it in the catalog, and that entry's parent.
    uint32_t entry = 0;
    uint32_t entry_parent = 0;
  };

  CapturedRanges& captured_;
  std::vector<Range> ranges_{Range{}};
  std::unordered_map<uint64_t, std::optional<uint32_t>> nodes_;
  std::vector<uint32_t> path_;
};

}  // namespace optally::capture
