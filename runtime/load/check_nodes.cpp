#include <onnx/checker.h>
#include <onnx/inliner/inliner.h>

#include <queue>
#include <set>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/model.hpp"

namespace optally::runtime {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using ops::require;

constexpr int max_call_depth = 64;

std::string subject(const onnx::NodeProto& node) { return node_subject(node.name(), node.op_type()); }

/// Counts nodes and calls as inlining would meet them. It stops at the limits, which also ends any recursion.
class InlinedSize {
 public:
  explicit InlinedSize(const onnx::ModelProto& model) {
    for (const auto& function : model.functions()) {
      functions_[{function.domain(), function.name(), function.overload()}] = &function;
    }
  }

  void add(const Nodes& nodes, int depth = 0) {
    count_ += nodes.size();
    require(count_ <= max_nodes, "the graph is past the limit of {} nodes", max_nodes);
    require(depth <= max_call_depth, "functions call each other past the limit of {} deep", max_call_depth);
    for (const onnx::NodeProto& node : nodes) {
      for (const auto& attribute : node.attribute()) add(attribute.g().node(), depth + attribute.has_g());
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called != functions_.end()) add(called->second->node(), depth + 1);
    }
  }

 private:
  std::map<std::array<std::string_view, 3>, const onnx::FunctionProto*> functions_;
  int64_t count_ = 0;
};

/// An If also reads the values of the outer graph that its branches name.
void add_captured(const onnx::NodeProto& node, std::set<std::string_view>& names) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    std::set<std::string_view> inner;
    for (const onnx::NodeProto& each : attribute.g().node()) {
      inner.insert(each.input().begin(), each.input().end());
      add_captured(each, inner);
    }
    for (const auto& output : attribute.g().output()) inner.insert(output.name());
    for (const onnx::NodeProto& each : attribute.g().node()) {
      for (const std::string& name : each.output()) inner.erase(name);
    }
    names.merge(inner);
  }
}

/// For each node, the nodes that feed it.
std::vector<std::vector<int>> find_predecessors(const Model& model) {
  const onnx::GraphProto& graph = model.proto.graph();
  constexpr int no_node = -1;
  std::unordered_map<std::string_view, int> producers;
  for (const auto& [name, weight] : model.weights) producers[name] = no_node;
  for (const auto& input : graph.input()) {
    require(producers.emplace(input.name(), no_node).second, "the input '{}' is defined twice", input.name());
  }
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& name : graph.node(i).output()) {
      if (name.empty() || producers.emplace(name, i).second) continue;
      ops::refuse("{}: its output '{}' is already defined", subject(graph.node(i)), name);
    }
  }
  require(graph.output_size() > 0, "the graph has no outputs");
  for (const auto& output : graph.output()) {
    require(producers.contains(output.name()), "nothing produces the graph's output '{}'", output.name());
  }

  std::vector<std::vector<int>> predecessors(graph.node_size());
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& name : graph.node(i).input()) {
      if (name.empty()) continue;
      const auto found = producers.find(name);
      if (found == producers.end()) ops::refuse("{}: nothing produces its input '{}'", subject(graph.node(i)), name);
      if (found->second != no_node) predecessors[i].push_back(found->second);
    }
    std::set<std::string_view> captured;
    add_captured(graph.node(i), captured);
    for (const std::string_view name : captured) {
      const auto found = producers.find(name);
      if (found != producers.end() && found->second != no_node) predecessors[i].push_back(found->second);
    }
  }
  return predecessors;
}

/// Every unsorted node has an unsorted predecessor, so walking back from one must reach a cycle.
[[noreturn]] void refuse_cycle(const Nodes& nodes, const std::vector<std::vector<int>>& predecessors,
                               const std::vector<size_t>& waiting) {
  std::vector<int> path;
  std::set<int> seen;
  int node = static_cast<int>(std::ranges::max_element(waiting) - waiting.begin());
  while (seen.insert(node).second) {
    path.push_back(node);
    node = *std::ranges::find_if(predecessors[node], [&](int predecessor) { return waiting[predecessor] > 0; });
  }
  std::string cycle = fmt::format("'{}'", nodes[node].name());
  for (; path.back() != node; path.pop_back()) cycle += fmt::format(" -> '{}'", nodes[path.back()].name());
  ops::refuse("the nodes form a cycle: {} -> '{}'", cycle, nodes[node].name());
}

/// Keeps the file's order as far as the data flow allows.
void sort_nodes(Nodes& nodes, const std::vector<std::vector<int>>& predecessors) {
  std::vector<std::vector<int>> readers(predecessors.size());
  std::vector<size_t> waiting(predecessors.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const int predecessor : predecessors[i]) readers[predecessor].push_back(i);
    waiting[i] = predecessors[i].size();
    if (waiting[i] == 0) ready.push(i);
  }
  Nodes sorted;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    sorted.Add()->Swap(&nodes[next]);
    for (const int reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < nodes.size()) refuse_cycle(nodes, predecessors, waiting);
  nodes = std::move(sorted);
}

/// Gives each node a name that no other has. One without a name takes its first output's.
void name_nodes(onnx::GraphProto& graph) {
  std::unordered_map<std::string, int> uses;
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    std::string base = node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
    std::ranges::replace(base, '\0', ' ');  // A range's name is a C string.
    std::string name = base;
    while (!uses.emplace(name, 1).second) name = fmt::format("{} #{}", base, ++uses[base]);
    node.set_name(name);
  }
}

/// libonnx's checks, for one node after another.
class NodeChecker {
 public:
  explicit NodeChecker(const Model& model) : opset_(model.opset()) {
    context_.set_ir_version(onnx::IR_VERSION);
    context_.set_model_dir(model.path.parent_path());
    for (const auto& [name, weight] : model.weights) defined_.add(name);
    for (const auto& input : model.proto.graph().input()) defined_.add(input.name());
  }

  void check(const onnx::NodeProto& node) {
    // ONNX withdrew the first GroupNormalization, but files with it exist.
    const bool withdrawn = node.op_type() == "GroupNormalization" && opset_ < ops::opset;
    context_.set_opset_imports({{"", withdrawn ? ops::opset : opset_}});
    ops::with_error_context(subject(node), [&] { onnx::checker::check_node(node, context_, defined_); });
    for (const std::string& name : node.output()) defined_.add(name);
  }

 private:
  int opset_;
  onnx::checker::CheckerContext context_;
  onnx::checker::LexicalScopeContext defined_;
};

}  // namespace

void inline_functions(Model& model) {
  InlinedSize(model.proto).add(model.proto.graph().node());
  if (model.proto.functions_size() > 0) onnx::inliner::InlineLocalFunctions(model.proto);
  for (onnx::NodeProto& node : *model.proto.mutable_graph()->mutable_node()) {
    if (node.domain() == "ai.onnx") node.clear_domain();
  }
  name_nodes(*model.proto.mutable_graph());
}

void check_nodes(Model& model) {
  Nodes& nodes = *model.proto.mutable_graph()->mutable_node();
  sort_nodes(nodes, find_predecessors(model));
  NodeChecker checker(model);
  for (const onnx::NodeProto& node : nodes) checker.check(node);
}

void drop_unsupported_nodes(Model& model) {
  Nodes& nodes = *model.proto.mutable_graph()->mutable_node();
  const auto remove_if = [&](const auto& unwanted) {
    nodes.erase(std::remove_if(nodes.begin(), nodes.end(), unwanted), nodes.end());
  };
  remove_if(std::not_fn(is_supported));
  if (nodes.empty()) return;  // A model of only ai.onnx.ml's operators need not have an opset of ONNX's own.
  NodeChecker checker(model);
  remove_if([&](const onnx::NodeProto& node) {
    try {
      checker.check(node);
      return false;
    } catch (const std::runtime_error&) {
      return true;
    }
  });
}

}  // namespace optally::runtime
