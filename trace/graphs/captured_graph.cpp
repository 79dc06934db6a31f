#include "trace/graphs/captured_graph.hpp"

#include <algorithm>
#include <map>

#include "trace/normalise/call_roles.hpp"

namespace optally::trace {
namespace {

/// Follows one capture of a process. Any thread can launch into a capturing stream, as autograd's does.
class OpenCapture {
 public:
  OpenCapture(const InMemoryTrace& trace, uint32_t thread) : trace_(trace), capturing_thread_(thread) {}

  CapturedGraph graph;
  /// How many of the process's captures are open. Calls do not say their stream, so two at once cannot be told apart.
  int depth = 1;
  bool overlapped = false;

  void begin_range(uint32_t span) { open_[trace_.spans()[span].thread].push_back({span}); }

  void end_range(uint32_t span) {
    std::erase_if(open_[trace_.spans()[span].thread], [&](const OpenRange& range) { return range.span == span; });
  }

  void add_node(const HostSpan& call, CapturedGraph::Node node) {
    // Some tools list a launch twice, one inside the other.
    if (previous_ != nullptr && call.id == previous_->id && call.end <= previous_->end) return;
    previous_ = &call;
    // Autograd's threads work for the thread that waits in backward().
    node.range = add_open_ranges(capturing_thread_, 0);
    if (call.thread != capturing_thread_) node.range = add_open_ranges(call.thread, node.range);
    graph.nodes.push_back(std::move(node));
  }

 private:
  struct OpenRange {
    uint32_t span = 0;
    /// Into CapturedGraph::ranges, once a node is under it.
    uint32_t index = 0;
  };

  /// Returns the innermost.
  uint32_t add_open_ranges(uint32_t thread, uint32_t parent) {
    const Names& names = trace_.catalog().names;
    for (OpenRange& range : open_[thread]) {
      if (range.index == 0) {
        const HostSpan& span = trace_.spans()[range.span];
        range.index = graph.ranges.size();
        graph.ranges.push_back({parent, std::string(names[span.name]), std::string(names[span.domain]),
                                std::string(names[span.inputs]), (span.begin_flags & flag::framework) != 0});
      }
      parent = range.index;
    }
    return parent;
  }

  const InMemoryTrace& trace_;
  uint32_t capturing_thread_;
  /// By thread, outermost first. Ranges from before the capture, such as ProfilerStep, are no part of a replay.
  HashMap<uint32_t, std::vector<OpenRange>> open_;
  const HostSpan* previous_ = nullptr;
};

std::optional<GpuKind> node_kind(CallRole role) {
  if (role == CallRole::kernel_launch) return GpuKind::kernel;
  if (role == CallRole::memcpy) return GpuKind::memcpy;
  if (role == CallRole::memset) return GpuKind::memset;
  if (role == CallRole::graph_launch) return GpuKind::graph;
  return std::nullopt;
}

class CaptureFinder {
 public:
  CaptureFinder(const InMemoryTrace& trace, const SpillVector<NamedLaunch>& named)
      : trace_(trace), named_(named), roles_(trace.catalog().names) {}

  std::vector<CapturedGraph> find() && {
    trace_.each_event([&](const InMemoryTrace::OrderedEvent& event) {
      if (event.kind == EventKind::call) add_call(event.index);
      if (open_.empty() || (event.kind != EventKind::range_begin && event.kind != EventKind::range_end)) return;
      const auto capture = open_.find(process_of(trace_.spans()[event.index]));
      if (capture == open_.end()) return;
      if (event.kind == EventKind::range_begin) {
        capture->second.begin_range(event.index);
      } else {
        capture->second.end_range(event.index);
      }
    });
    return std::move(graphs_);
  }

 private:
  uint32_t process_of(const HostSpan& span) const { return trace_.catalog().threads[span.thread].process; }

  void add_call(uint32_t index) {
    const HostSpan& call = trace_.spans()[index];
    const CallRole role = roles_[call.name];
    const auto found = open_.find(process_of(call));
    if (found == open_.end()) {
      if (role == CallRole::begin_capture) open_.try_emplace(process_of(call), trace_, call.thread);
      return;
    }
    OpenCapture& capture = found->second;
    if (role == CallRole::begin_capture) {
      ++capture.depth;
      capture.overlapped = true;
    } else if (role == CallRole::end_capture) {
      if (--capture.depth > 0) return;
      if (!capture.overlapped && !capture.graph.nodes.empty()) keep(std::move(capture.graph), call);
      open_.erase(found);
    } else if (role == CallRole::wait_event) {
      capture.graph.forks = true;
    } else if (const std::optional<GpuKind> kind = node_kind(role); kind && !ran(index)) {
      capture.add_node(call, node_of(index, *kind));
    }
  }

  /// A call whose work ran was on a stream that was not being captured.
  bool ran(uint32_t call) const {
    bool has_record = false;
    trace_.each_record_of(call, [&](const GpuRecord&) { has_record = true; });
    return has_record;
  }

  CapturedGraph::Node node_of(uint32_t call, GpuKind kind) const {
    const auto named = std::ranges::lower_bound(named_, call, {}, &NamedLaunch::call);
    if (kind != GpuKind::kernel || named == named_.end() || named->call != call) return {.kind = kind};
    return {.kernel = std::string(trace_.catalog().names[named->kernel]), .grid = named->grid, .block = named->block};
  }

  void keep(CapturedGraph graph, const HostSpan& end_call) {
    graph.process = process_of(end_call);
    graph.end = end_call.start;
    graph.rank = trace_.catalog().processes[graph.process].rank;
    graphs_.push_back(std::move(graph));
  }

  const InMemoryTrace& trace_;
  const SpillVector<NamedLaunch>& named_;
  CallRoles roles_;
  /// By process.
  std::map<uint32_t, OpenCapture> open_;
  std::vector<CapturedGraph> graphs_;
};

}  // namespace

std::vector<CapturedGraph> find_captured_graphs(const InMemoryTrace& trace, const SpillVector<NamedLaunch>& named) {
  return CaptureFinder(trace, named).find();
}

}  // namespace optally::trace
