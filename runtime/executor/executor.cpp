#include "runtime/executor/executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"
#include "runtime/passes/passes.hpp"

namespace optally::runtime {
namespace {

std::string subject(const Node& node) { return node_subject(node.name, node.type()); }

/// The context for an out-of-memory error: it names the largest activation.
std::string activations_subject(const Graph& graph) {
  if (graph.nodes.empty()) return "the inputs";
  const auto output = [&](const Node& node) -> const ops::Tensor& { return graph.values[node.outputs[0]].tensor; };
  const Node& node = *std::ranges::max_element(graph.nodes, {}, [&](const Node& each) { return output(each).bytes(); });
  return fmt::format("the activations, of which the largest is {} from {}", to_string(output(node)), subject(node));
}

/// A private copy of the initial value of a parameter or state, since loaded tensors may share memory.
std::shared_ptr<void> first_contents(const ops::Tensor& tensor) {
  if (!tensor.data) {
    std::shared_ptr<void> zeros = ops::allocate_host(tensor.bytes());
    std::memset(zeros.get(), 0, tensor.bytes());
    return zeros;
  }
  const ops::Tensor loaded{tensor.dtype, tensor.shape, ops::Layout::row_major, tensor.data};
  return std::const_pointer_cast<void>(ops::cpu::evaluate({"Sum", {}, {loaded}, {tensor}})[0].data);
}

}  // namespace

std::string range_name(const Node& node) { return fmt::format("{}: {}", node.type(), node.name); }

Executor::Executor(Graph graph, ops::Backend& backend)
    : graph_(std::move(graph)), backend_(backend), weights_(graph_.values.size()) {
  propagate_layout(graph_, backend);
  view_noop_transposes(graph_);
  plan_ = plan_memory(graph_);
  activations_ = ops::with_error_context(activations_subject(graph_), [&] { return backend_.allocate(plan_.peak); });
  connect_inputs_and_outputs();
  prepare_nodes();
  module_changes_ = plan_module_ranges(graph_);
}

void Executor::connect_inputs_and_outputs() {
  for (const ValueId id : graph_.inputs) {
    const ops::Tensor& input = graph_.values[id].tensor;
    if (!backend_.is_host()) uploads_.push_back(stage("upload", id));
    std::memcpy(backend_.is_host() ? address(id) : uploads_.back().host, input.data.get(), input.bytes());
  }
  for (const ValueId id : graph_.outputs) {
    Value& output = outputs_.emplace_back(graph_.values[id]);
    if (output.role != Value::Role::computed) continue;
    if (backend_.is_host()) {
      output.tensor.data = {activations_, address(id)};
    } else {
      downloads_.push_back(stage("download", id));
      output.tensor.data = staging_.back();
    }
  }
}

Executor::Transfer Executor::stage(const char* verb, ValueId id) {
  const std::string name = fmt::format("{} {}", verb, graph_.values[id].name);
  const int64_t bytes = graph_.values[id].tensor.bytes();
  staging_.push_back(ops::with_error_context(name, [&] { return backend_.allocate_staging(bytes); }));
  other_memory_.staging += bytes;
  return {RangeName(name), address(id), staging_.back().get(), bytes};
}

void Executor::prepare_nodes() {
  // A weight's loaded copy is dropped with its last reader, so that the model is never in memory twice.
  std::vector<size_t> readers(graph_.values.size());
  for (const Node& node : graph_.nodes) {
    for (const ValueId id : node.inputs) ++readers[id];
  }
  for (ValueId id = 0; id < readers.size(); ++id) {
    if (readers[id] == 0) graph_.values[id].tensor.data.reset();
  }

  for (const Node& node : graph_.nodes) {
    PreparedNode& prepared = prepared_nodes_.emplace_back(RangeName(range_name(node)));
    ops::with_error_context(subject(node), [&] {
      const ops::Operation operation = graph_.operation(node);
      if (!node.definition->view && operation.writes()) prepared.kernel = backend_.prepare(operation);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const ValueId id = node.inputs[i];
        if (std::ranges::count(prepared.kernel.packed_inputs, i) > 0) {
          prepared.inputs.push_back(nullptr);
        } else {
          prepared.inputs.push_back(place(id));
        }
        if (--readers[id] == 0 || graph_.values[id].persists()) graph_.values[id].tensor.data.reset();
      }
    });
    if (node.definition->view) weights_[node.outputs[0]] = weights_[node.inputs[0]];
    for (const ValueId id : node.outputs) prepared.outputs.push_back(address(id));
    other_memory_.weights += prepared.kernel.packed_bytes;
  }

  const auto largest = std::ranges::max_element(
      prepared_nodes_, {}, [](const PreparedNode& prepared) { return prepared.kernel.workspace_bytes; });
  if (largest == prepared_nodes_.end()) return;
  other_memory_.workspace = largest->kernel.workspace_bytes;
  workspace_ = ops::with_error_context("the workspace of " + subject(graph_.nodes[largest - prepared_nodes_.begin()]),
                                       [&] { return backend_.allocate(other_memory_.workspace); });
}

void* Executor::address(ValueId id) const {
  return weights_[id] ? weights_[id].get() : static_cast<char*>(activations_.get()) + plan_.placements[id].offset;
}

void* Executor::place(ValueId id) {
  const Value& value = graph_.values[id];
  if (!weights_[id] && (value.role == Value::Role::constant || value.persists())) {
    weights_[id] = place_weight(value);
    other_memory_.weights += value.tensor.bytes();
  }
  return address(id);
}

std::shared_ptr<void> Executor::place_weight(const Value& value) {
  std::shared_ptr<void> host =
      value.persists() ? first_contents(value.tensor) : std::const_pointer_cast<void>(value.tensor.data);
  if (backend_.is_host()) return host;

  static const RangeName name("upload weights");
  const Range range(name);
  std::shared_ptr<void> memory = backend_.allocate(value.tensor.bytes());
  backend_.upload(memory.get(), host.get(), value.tensor.bytes());
  backend_.synchronize();
  return memory;
}

ops::Tensor Executor::read(ValueId id) const {
  ops::Tensor copy = graph_.values[id].tensor;
  const std::shared_ptr<void> memory = ops::allocate_host(copy.bytes());
  backend_.download(memory.get(), address(id), copy.bytes());
  backend_.synchronize();
  copy.data = memory;
  return copy;
}

void Executor::dry_run(const Watcher& watcher) {
  static const RangeName name("keep weights");
  std::map<ValueId, ops::Tensor> before;
  for (ValueId id = 0; id < weights_.size(); ++id) {
    if (!weights_[id] || !graph_.values[id].persists()) continue;
    const Range range(name);
    before[id] = read(id);
  }
  run(watcher);
  for (const auto& [id, tensor] : before) {
    const Range range(name);
    backend_.upload(address(id), tensor.data.get(), tensor.bytes());
    backend_.synchronize();
  }
}

void Executor::capture_graph() {
  replay_ = backend_.capture_graph([this] { launch(); });
}

void Executor::run() {
  if (replay_) {
    replay_();
  } else {
    launch();
  }
  backend_.synchronize();
}

void Executor::run(const Watcher& watcher) {
  launch(watcher);
  backend_.synchronize();
}

void Executor::launch(const Watcher& watcher) const {
  for (const Transfer& transfer : uploads_) {
    const Range range(transfer.range);
    backend_.upload(transfer.device, transfer.host, transfer.bytes);
  }
  launch_nodes(watcher);
  for (const Transfer& transfer : downloads_) {
    const Range range(transfer.range);
    backend_.download(transfer.host, transfer.device, transfer.bytes);
  }
}

void Executor::launch_nodes(const Watcher& watcher) const {
  OpenModules modules;
  for (size_t i = 0; i < prepared_nodes_.size(); ++i) {
    const PreparedNode& prepared = prepared_nodes_[i];
    if (watcher.before) watcher.before(graph_.nodes[i]);
    if (!watcher.is_trial) modules.apply(module_changes_[i]);
    try {
      std::optional<Range> range;
      if (!watcher.is_trial) range.emplace(prepared.range);
      if (prepared.kernel.launch) prepared.kernel.launch({prepared.inputs, prepared.outputs, workspace_.get()});
    } catch (const std::exception& error) {
      throw ops::DeviceError(subject(graph_.nodes[i]) + ": " + error.what());
    }
    if (watcher.after) watcher.after(graph_.nodes[i]);
  }
}

}  // namespace optally::runtime
