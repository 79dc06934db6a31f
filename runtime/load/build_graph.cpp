#include <onnx/defs/attr_proto_util.h>
#include <onnx/shape_inference/implementation.h>

#include <deque>
#include <unordered_set>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/graph_assembler.hpp"
#include "runtime/load/model.hpp"
#include "runtime/load/module_scopes.hpp"
#include "runtime/load/rewrite.hpp"
#include "runtime/load/sequences.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

using ops::require;
using Role = Value::Role;

ops::Tensor inferred_tensor(const onnx::TypeProto::Tensor& type) {
  const auto& dims = type.shape().dim();
  require(type.has_shape() && std::ranges::all_of(dims, [](const auto& dim) { return dim.has_dim_value(); }),
          "the shape of its output cannot be inferred");
  ops::Shape shape;
  for (const auto& dim : dims) shape.push_back(dim.dim_value());
  return ops::checked_tensor(dtype_from_onnx(type.elem_type()), shape);
}

/// libonnx's inference indexes and allocates by these without checking them.
void check_trusted_attributes(const onnx::NodeProto& proto, const Scope& scope) {
  if (const auto* count = find_attribute(proto, "num_outputs")) {
    require(count->i() == proto.output_size(), "num_outputs is {}, but it has {} outputs", count->i(),
            proto.output_size());
  }
  if (const auto* axis = find_attribute(proto, "axis"); axis != nullptr && proto.op_type() != "OneHot") {
    const ops::Tensor x = scope.tensor(proto.input(0));
    if (proto.op_type() != "Flatten" || axis->i() != x.rank()) ops::from_front(axis->i(), x);
  }
}

std::vector<ops::Tensor> infer(onnx::NodeProto& proto, const onnx::OpSchema& schema, const Scope& scope) {
  std::deque<onnx::TypeProto> types;
  std::deque<onnx::TensorProto> data;
  std::unordered_map<std::string, onnx::TypeProto*> types_by_name;
  std::unordered_map<std::string, const onnx::TensorProto*> data_by_name;
  for (const std::string& name : proto.input()) {
    if (name.empty()) continue;
    const ops::Tensor tensor = scope.tensor(name);
    types_by_name[name] = &types.emplace_back(type_of(tensor));
    if (informs_shapes(tensor)) data_by_name[name] = &data.emplace_back(to_proto(tensor));
  }
  const onnx::ShapeInferenceOptions strict(true, 1);
  onnx::shape_inference::InferenceContextImpl context(proto, types_by_name, data_by_name, {}, strict);
  if (schema.has_type_and_shape_inference_function()) {
    schema.GetTypeAndShapeInferenceFunction()(context);
  } else {
    *context.getOutputType(0) = types.front();  // GroupNormalization leaves that to its function body.
  }
  schema.CheckInputOutputType(context);

  std::vector<ops::Tensor> outputs(context.getNumOutputs());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = inferred_tensor(context.getOutputType(i)->tensor_type());
  return outputs;
}

/// libonnx multiplies in double, where a scale of 0.7 takes 10 to 6. Exporters and ONNX Runtime multiply in float.
void correct_resized_shape(const ops::Attributes& attributes, const ops::Tensor& x, ops::Tensor& y) {
  const ops::Operation operation{"Resize", attributes, {x}};
  if (!operation.has("scales")) return;
  const std::vector<float> scales = operation.tensor("scales").values<float>();
  const ops::Shape axes = operation.axes(x.rank());
  for (size_t i = 0; i < std::min(axes.size(), scales.size()); ++i) {
    if (scales[i] != 1) y.shape[axes[i]] = static_cast<int64_t>(static_cast<float>(x.shape[axes[i]]) * scales[i]);
  }
}

class Builder final : public Scope {
 public:
  explicit Builder(Model& model) : model_(model) {
    for (Value& input : model.inputs) assembler_.graph.inputs.push_back(define(std::move(input)));
    for (auto& [name, weight] : model.weights) {
      const bool folds = !model.trained.contains(name) && (weight.data || weight.elements() == 0);
      define({name, folds ? Role::constant : Role::parameter, std::move(weight)});
    }
    for (const onnx::NodeProto& node : model.proto.graph().node()) {
      names_.insert(node.name());
      names_.insert(node.output().begin(), node.output().end());
    }
  }

  Graph build() && {
    std::vector<std::optional<ModuleStack>> modules = read_module_scopes(model_.proto.graph());
    for (size_t index = 0; onnx::NodeProto& node : *model_.proto.mutable_graph()->mutable_node()) {
      assembler_.graph.originals.push_back({node.name(), node.op_type(), std::move(modules[index++])});
      add(node, model_.opset());
    }
    for (const auto& output : model_.proto.graph().output()) {
      require(!sequences_.contains(output.name()), "the output '{}' is a sequence, not a tensor", output.name());
      assembler_.graph.outputs.push_back(id(output.name()));
    }
    return finish();
  }

  Graph build_partial() && {
    for (onnx::NodeProto& node : *model_.proto.mutable_graph()->mutable_node()) {
      assembler_.graph.originals.push_back({node.name(), node.op_type()});
      try {
        add(node, model_.opset());
      } catch (const std::runtime_error&) {
        continue;
      }
    }
    return finish();
  }

  ops::Tensor tensor(const std::string& name) const override { return assembler_.tensor(id(name)); }

  std::string constant(ops::Tensor values) override {
    std::string name = new_name("constant");
    define({name, Role::constant, std::move(values)});
    return name;
  }

  std::string emit(const std::string& type, const Names& inputs, const Integers& attributes = {},
                   const std::string& output = {}) override {
    onnx::NodeProto node = new_node(type, inputs, attributes);
    node.add_output(output.empty() ? node.name() : output);
    add(node, ops::opset);
    return node.output(0);
  }

  Names emit_several(const std::string& type, const Names& inputs, const Integers& attributes,
                     size_t outputs) override {
    onnx::NodeProto node = new_node(type, inputs, attributes);
    for (size_t i = 0; i < outputs; ++i) node.add_output(new_name("part"));
    add(node, ops::opset);
    return {node.output().begin(), node.output().end()};
  }

 private:
  Graph finish() {
    assembler_.graph.dims = model_.dims;
    generate_inputs(assembler_.graph);
    return std::move(assembler_.graph);
  }

  onnx::NodeProto new_node(const std::string& type, const Names& inputs, const Integers& attributes) {
    onnx::NodeProto node;
    node.set_op_type(type);
    node.set_name(new_name(type));
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    for (const auto& [name, values] : attributes) {
      const bool is_list = current_schema(type, 0)->attributes().at(name).type == onnx::AttributeProto::INTS;
      *node.add_attribute() = is_list ? onnx::MakeAttribute(name, values) : onnx::MakeAttribute(name, values.at(0));
    }
    return node;
  }

  ValueId id(const std::string& name) const {
    const auto found = ids_.find(name);
    require(found != ids_.end() || !sequences_.contains(name), "its input '{}' is a sequence, not a tensor", name);
    require(found != ids_.end(), "nothing produces its input '{}'", name);
    return found->second;
  }

  ValueId define(Value value) {
    names_.insert(value.name);
    ValueId& entry = ids_[value.name];
    entry = assembler_.add(std::move(value));
    return entry;
  }

  /// A unique name for a node or value that the file's current node is decomposed into.
  std::string new_name(const std::string& kind) {
    constexpr size_t longest = 200;
    const std::string base = fmt::format("{}/{}", assembler_.graph.originals.back().name.substr(0, longest), kind);
    std::string name = base;
    while (!names_.insert(name).second) name = fmt::format("{} #{}", base, ++repeats_[base] + 1);
    return name;
  }

  void add(onnx::NodeProto& node, int opset) {
    require(++count_ <= 2 * max_nodes, "with its operators spelt out, the graph is past the limit of {} nodes",
            2 * max_nodes);
    std::vector<std::string> inputs;
    for (const std::string& name : node.input()) {
      if (!name.empty()) inputs.push_back(sequences_.contains(name) ? "a sequence" : to_string(tensor(name)));
    }
    const std::string subject = node_subject(node.name(), node.op_type());
    ops::with_error_context(inputs.empty() ? subject : fmt::format("{} on {}", subject, fmt::join(inputs, ", ")), [&] {
      require(node.domain().empty() || node.domain() == "ai.onnx", "the domain {} is not supported", node.domain());
      if (node.op_type() == "If") return add_branch(node, opset);
      if (node.op_type() == "SequenceMap") return add_sequence_map(node, opset);
      if (sequences_.fold(node, *this)) return;
      upgrade(node, opset, *this);
      if (decompose(node, opset, *this)) return;
      const ops::Definition* const definition = ops::find_definition(node.op_type());
      if (definition != nullptr) return add_defined(node, *definition, *current_schema(node.op_type(), opset));
      Body body = function_body(node, opset, *this, new_name("body"));
      add_all(body.graph, body.opset);
    });
  }

  void add_all(onnx::GraphProto& graph, int opset) {
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      node.set_name(new_name(node.op_type()));
      add(node, opset);
    }
  }

  void add_branch(const onnx::NodeProto& node, int opset) {
    const ops::Tensor condition = tensor(node.input(0));
    require(condition.data && condition.elements() == 1,
            "its condition must be one constant, or an input given with --input");
    const char* const branch = condition.values<int64_t>()[0] != 0 ? "then_branch" : "else_branch";
    add_subgraph(find_attribute(node, branch)->g(), {}, {node.output().begin(), node.output().end()}, opset);
  }

  /// Adds the body once for each element.
  void add_sequence_map(const onnx::NodeProto& node, int opset) {
    const size_t length = sequences_.at(node.input(0)).size();
    std::vector<Names> results(node.output_size());
    for (size_t element = 0; element < length; ++element) {
      Names inputs;
      for (const std::string& name : node.input()) {
        const bool each = sequences_.contains(name);
        require(!each || sequences_.at(name).size() == length, "its sequences differ in length");
        inputs.push_back(each ? sequences_.at(name)[element] : name);
      }
      Names outputs;
      for (Names& result : results) outputs.push_back(result.emplace_back(new_name("element")));
      add_subgraph(find_attribute(node, "body")->g(), inputs, outputs, opset);
    }
    for (int i = 0; i < node.output_size(); ++i) sequences_.define(node.output(i), std::move(results[i]));
  }

  /// Its inputs and weights hide outer values of the same names until it ends.
  void add_subgraph(onnx::GraphProto graph, const Names& inputs, const Names& outputs, int opset) {
    require(graph.input_size() == std::ssize(inputs) && graph.output_size() == std::ssize(outputs),
            "its subgraph has {} inputs and {} outputs", graph.input_size(), graph.output_size());
    std::map<std::string, ValueId> own;
    for (int i = 0; i < graph.input_size(); ++i) own[graph.input(i).name()] = id(inputs[i]);
    for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
      const std::string name = weight.name();
      own[name] = assembler_.add({name, Role::constant, take_tensor(weight)});
    }
    std::map<std::string, ValueId> shadowed;
    for (const auto& [name, value] : own) {
      if (ids_.contains(name)) shadowed.emplace(name, id(name));
      names_.insert(name);
      ids_[name] = value;
    }
    add_all(graph, opset);
    for (int i = 0; i < graph.output_size(); ++i) emit("Identity", {graph.output(i).name()}, {}, outputs[i]);
    for (const auto& [name, outer] : shadowed) ids_[name] = outer;
  }

  void add_defined(onnx::NodeProto& proto, const ops::Definition& definition, const onnx::OpSchema& schema) {
    for (auto* names : {proto.mutable_input(), proto.mutable_output()}) {
      while (!names->empty() && names->rbegin()->empty()) names->RemoveLast();
    }
    Node node{.name = proto.name(), .definition = &definition, .origins = {assembler_.graph.originals.size() - 1}};
    for (int i = 0; i < proto.input_size(); ++i) {
      const std::string& name = proto.input(i);
      if (static_cast<size_t>(i) < definition.operands) {
        require(!name.empty(), "input {} has no name", i + 1);
        node.inputs.push_back(static_cast<size_t>(i) < definition.half_inputs ? id(name) : as_float32(name));
      } else if (!name.empty()) {
        const std::string& role = schema.inputs().at(i).GetName();
        require(tensor(name).data != nullptr, "its {} must be constant, or an input given with --input", role);
        node.attributes[role] = tensor(name);
      }
    }
    check_trusted_attributes(proto, *this);
    std::vector<ops::Tensor> outputs = infer(proto, schema, *this);
    for (onnx::AttributeProto& given : *proto.mutable_attribute()) {
      node.attributes[given.name()] = take_attribute(given);
    }
    for (const auto& [name, declared] : schema.attributes()) {
      onnx::AttributeProto fallback = declared.default_value;
      if (fallback.has_type() && !node.attributes.contains(name)) node.attributes[name] = take_attribute(fallback);
    }
    if (definition.type == "Resize") correct_resized_shape(node.attributes, tensor(proto.input(0)), outputs[0]);
    const std::vector<std::string> names(proto.output().begin(), proto.output().end());
    const std::vector<ValueId> ids = assembler_.add(std::move(node), std::move(outputs), names);
    for (size_t i = 0; i < ids.size(); ++i) ids_[names[i]] = ids[i];
  }

  ValueId as_float32(const std::string& name) {
    const ops::DType dtype = tensor(name).dtype;
    if (dtype == ops::DType::float32 || info(dtype).kind != 'f') return id(name);
    return id(emit("Cast", {name}, {{"to", {onnx::TensorProto::FLOAT}}}));
  }

  Model& model_;
  GraphAssembler assembler_;
  Sequences sequences_;
  std::unordered_map<std::string, ValueId> ids_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, int64_t> repeats_;
  int64_t count_ = 0;
};

}  // namespace

Graph build_graph(Model& model) { return Builder(model).build(); }

Graph build_partial_graph(Model& model) { return Builder(model).build_partial(); }

}  // namespace optally::runtime
