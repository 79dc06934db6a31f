#pragma once

#include "ops/backend/backend.hpp"
#include "runtime/executor/memory_plan.hpp"
#include "runtime/executor/module_ranges.hpp"
#include "runtime/executor/ranges.hpp"

namespace optally::runtime {

/// Calls around each node of an iteration. They may read() that node's inputs before it, and its outputs after it.
struct Watcher {
  std::function<void(const Node&)> before;
  std::function<void(const Node&)> after;
  bool is_trial = false;  ///< The nodes get no ranges, so that reports do not count the iteration as calls of theirs.
};

/// Runs a graph on a back end, each node inside an NVTX range, and that inside the ranges of its modules.
class Executor {
 public:
  /// In bytes, beside what the MemoryPlan counts.
  struct OtherMemory {
    int64_t weights = 0;  ///< With the optimiser's state.
    int64_t workspace = 0;
    int64_t staging = 0;
  };

  /// Does all the planning and allocation, and puts the weights on the device. The back end must outlive it.
  Executor(Graph graph, ops::Backend& backend);

  /// One iteration. It waits for the device once, at the end.
  void run();

  /// One iteration that is not a replay.
  void run(const Watcher& watcher);

  /// A copy on the host of what a value holds now, in its own type and layout. It waits for the device.
  ops::Tensor read(ValueId id) const;

  /// Runs one iteration and then restores the weights and optimiser state.
  void dry_run(const Watcher& watcher = {});

  /// Captures an iteration as a CUDA graph, which later ones replay. One must have run before. The NVTX ranges around
  /// the nodes are open during capture, so the tracer can attribute the replayed kernels.
  void capture_graph();

  /// The graph's outputs, in its order. Their data is on the host, and each run() fills it anew.
  const std::vector<Value>& outputs() const { return outputs_; }

  /// With layouts chosen, and without the data of its values.
  const Graph& graph() const { return graph_; }
  const MemoryPlan& memory_plan() const { return plan_; }
  const OtherMemory& other_memory() const { return other_memory_; }
  int64_t workspace_bytes(size_t node) const { return prepared_nodes_[node].kernel.workspace_bytes; }

 private:
  struct PreparedNode {
    RangeName range;
    ops::Kernel kernel;  ///< Empty for a view, and where there is nothing to write.
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
  };

  struct Transfer {
    RangeName range;
    void* device;
    void* host;
    int64_t bytes;
  };

  void launch(const Watcher& watcher = {}) const;
  void launch_nodes(const Watcher& watcher) const;
  void prepare_nodes();
  void* place(ValueId id);
  std::shared_ptr<void> place_weight(const Value& value);
  void connect_inputs_and_outputs();
  Transfer stage(const char* verb, ValueId id);
  void* address(ValueId id) const;

  Graph graph_;
  ops::Backend& backend_;
  MemoryPlan plan_;
  OtherMemory other_memory_;
  std::shared_ptr<void> activations_;
  std::shared_ptr<void> workspace_;
  std::vector<std::shared_ptr<void>> weights_;  ///< By value: the device's memory for those outside the plan.
  std::vector<std::shared_ptr<void>> staging_;
  std::vector<Transfer> uploads_;
  std::vector<PreparedNode> prepared_nodes_;
  std::vector<ModuleChange> module_changes_;  ///< By node.
  std::vector<Transfer> downloads_;
  std::vector<Value> outputs_;
  std::function<void()> replay_;
};

/// "Type: name".
std::string range_name(const Node& node);

}  // namespace optally::runtime
