#include "trace/normalise/nodes.hpp"

#include <algorithm>
#include <tuple>

namespace optally::trace {

void separate_nodes(InMemoryTrace& trace, std::vector<uint32_t> nodes) {
  auto& spans = trace.spans();
  // Of nodes that start together, those with no duration ran first, and the longer of the others encloses the shorter.
  std::ranges::stable_sort(nodes, {}, [&](uint32_t index) {
    const HostSpan& node = spans[index];
    return std::tuple(node.thread, node.start, node.end > node.start, -node.end);
  });

  struct OpenNode {
    Nanos recorded_end;
    Nanos moved_end;
  };
  std::vector<OpenNode> open;
  uint32_t thread = UINT32_MAX;
  Nanos earliest = 0;
  for (const uint32_t index : nodes) {
    HostSpan& node = spans[index];
    if (std::exchange(thread, node.thread) != node.thread) {
      open.clear();
      earliest = node.start;
    }
    earliest = std::max(earliest, node.start);
    for (; !open.empty() && open.back().recorded_end <= node.start; open.pop_back()) {
      earliest = std::max(earliest, open.back().moved_end + 1);
    }
    open.push_back({node.end, earliest + (node.end - node.start)});
    node.start = earliest;
    node.end = open.back().moved_end;
  }
}

void add_work_of_range(InMemoryTrace& trace, uint32_t range, GpuRecord record) {
  const HostSpan& owner = trace.spans()[range];
  // At the range's very end, the launch would be inside any range that starts then.
  const Nanos time = std::clamp(record.start, owner.start, std::max(owner.start, owner.end - 1));
  record.process = trace.catalog().threads[owner.thread].process;
  record.correlation = trace.records().size() + 1;
  trace.add(
      HostSpan{.start = time, .end = time, .id = record.correlation, .thread = owner.thread, .kind = EventKind::call});
  trace.add(record);
}

}  // namespace optally::trace
