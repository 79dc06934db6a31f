#include <algorithm>

#include "ops/core/require.hpp"
#include "ops/gradients/gradient.hpp"
#include "runtime/train/stages.hpp"

namespace optally::runtime {
namespace {

using ops::DType;
using ops::real;

/// Where the trials start. It lifts small gradients into float16's range, and leaves room for those up to 255.
constexpr float float16_loss_scale = 256;

bool is_float16(const Value& value) { return value.tensor.dtype == DType::float16; }

/// The defaults are PyTorch's, except SGD's learning rate and momentum.
ops::Attributes optimizer_attributes(const TrainingOptions& options, float loss_scale) {
  const bool adamw = options.optimizer == Optimizer::adamw;
  return {{"learning_rate", real(options.learning_rate.value_or(adamw ? 0.001F : 0.01F))},
          {"momentum", real(options.momentum.value_or(0.9F))},
          {"weight_decay", real(options.weight_decay.value_or(adamw ? 0.01F : 0))},
          {"loss_scale", real(loss_scale)}};
}

}  // namespace

const std::vector<ValueId>& StepCounter::outputs() {
  if (!outputs_.empty()) return outputs_;
  const ValueId step = writer_.add_value("step", Value::Role::state, {DType::int64, {}});
  writer_.add_node({.name = "step",
                    .definition = ops::find_definition("CountStep"),
                    .attributes = optimizer_,
                    .inputs = {step},
                    .outputs = {step},
                    .pass = Pass::update},
                   {{DType::float32, {2}}});
  std::vector<Node>& nodes = writer_.graph.nodes;
  std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
  outputs_ = nodes.front().outputs;
  return outputs_;
}

void add_training(Graph& graph, const TrainingOptions& options, const std::optional<ops::Tensor>& target,
                  std::optional<DType> precision) {
  const bool float16 = precision ? precision == DType::float16 : std::ranges::any_of(graph.values, is_float16);
  const float loss_scale = options.loss_scale.value_or(float16 ? float16_loss_scale : 1);
  const ops::Attributes attributes = optimizer_attributes(options, loss_scale);
  const bool adamw = options.optimizer == Optimizer::adamw;
  const int averages = adamw ? 2 : options.momentum == 0 ? 0 : 1;
  const std::string output = graph.values[graph.outputs[0]].name;

  GraphWriter writer(graph);
  StepCounter counter(writer, attributes);
  const Weights weights = prepare_forward(writer);
  enter_training_mode(writer, weights, counter);
  const Seed seed = add_loss(writer, options.loss, target, loss_scale);
  const auto update = [&](ValueId weight, ValueId gradient, const Node& reader) {
    Node node{.name = graph.values[weight].name,
              .definition = ops::find_definition(adamw ? "AdamW" : "SGD"),
              .attributes = attributes,
              .outputs = {weight},
              .origins = reader.origins,
              .pass = Pass::update};
    for (int i = 0; i < averages; ++i) {
      node.outputs.push_back(writer.add_value(fmt::format("{} average {}", node.name, i + 1), Value::Role::state,
                                              {DType::float32, writer.tensor(weight).shape}));
    }
    node.inputs = node.outputs;
    node.inputs.insert(node.inputs.begin(), gradient);
    if (adamw) node.inputs.push_back(counter.corrections());
    writer.add_node(std::move(node));
  };
  ops::require(add_backward(writer, weights, seed, update) > 0,
               "there is nothing to train: the first output, '{}', depends on no weight that is trained", output);
}

}  // namespace optally::runtime
