#include "runtime/training_log.hpp"

#include <set>

#include "ops/core/require.hpp"
#include "ops/cpu/backend.hpp"
#include "runtime/checks/extremes.hpp"

namespace optally::runtime {
namespace {

using ops::DType;

/// In row-major float32, with the loss scale undone.
ops::Tensor unscaled(const ops::Tensor& gradient, float scale) {
  ops::Tensor scaled = ops::cpu::converted(gradient, DType::float32);
  return scale == 1 ? scaled
                    : ops::cpu::evaluate({"Div", {}, {scaled, ops::make_scalar(DType::float32, scale)}, {scaled}})[0];
}

}  // namespace

TrainingLog::TrainingLog(Executor& executor) : executor_(executor), results_{{"loss"}, {"losses"}} {
  const Graph& graph = executor.graph();
  std::set<std::string> names{"loss", "losses"};
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      const Value& value = graph.values[id];
      if (value.role != Value::Role::parameter) continue;
      // Running statistics that an exporter merged have one name.
      const bool taken = !names.insert(value.name).second;
      parameters_[id] = add_result(taken ? node.name + "." + value.name : value.name);
      if (node.pass == Pass::update) gradients_[&node] = add_result(value.name + ".grad");
    }
  }
}

size_t TrainingLog::add_result(const std::string& name) {
  results_.push_back({name});
  return results_.size() - 1;
}

void TrainingLog::step() {
  if (losses_.empty()) {
    const auto save_gradient = [&](const Node& node) {
      if (!gradients_.contains(&node)) return;
      static const RangeName name("save gradients");
      const Range range(name);
      const float scale = executor_.graph().operation(node).real("loss_scale");
      Value& result = results_[gradients_[&node]];
      result.tensor = unscaled(executor_.read(node.inputs[0]), scale);
      ops::require(scale <= 1 || find_extremes(result.tensor).is_finite(),
                   "{} overflows at a loss scale of {}; give a lower --loss-scale", result.name, scale);
    };
    executor_.run({.before = save_gradient});
  } else {
    executor_.run();
  }
  losses_.push_back(executor_.outputs()[0].tensor.values<float>()[0]);
}

void TrainingLog::finish() {
  static const RangeName name("save weights");
  const Range range(name);
  results_[0].tensor = ops::make_scalar(DType::float32, losses_[0]);
  results_[1].tensor = ops::make_list(DType::float32, losses_);
  for (const auto& [id, place] : parameters_)
    results_[place].tensor = ops::cpu::converted(executor_.read(id), DType::float32);
}

}  // namespace optally::runtime
