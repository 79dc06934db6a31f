#include "runtime/load/rewrite.hpp"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/function.h>

#include <utility>

#include "ops/core/require.hpp"
#include "ops/definitions/definition.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

using ops::require;

void add_text(onnx::NodeProto& node, const char* name, const std::string& text) {
  *node.add_attribute() = onnx::MakeAttribute(name, text);
}

void add_integer(onnx::NodeProto& node, const char* name, int64_t value) {
  *node.add_attribute() = onnx::MakeAttribute(name, value);
}

bool is_softmax(const onnx::NodeProto& node) { return node.op_type() == "Softmax" || node.op_type() == "LogSoftmax"; }

/// Most changes between opsets made an attribute into an input of the same name.
void move_attributes_to_inputs(onnx::NodeProto& node, const onnx::OpSchema& schema, Scope& scope) {
  for (int i = node.attribute_size() - 1; i >= 0; --i) {
    onnx::AttributeProto& attribute = *node.mutable_attribute(i);
    const std::string name =
        node.op_type() == "Pad" && attribute.name() == "value" ? "constant_value" : attribute.name();
    const auto input = std::ranges::find(schema.inputs(), name, &onnx::OpSchema::FormalParameter::GetName);
    if (input == schema.inputs().end() || schema.attributes().contains(name)) continue;
    ops::Tensor tensor = std::get<ops::Tensor>(take_attribute(attribute));
    if (input->GetTypeStr() == schema.inputs()[0].GetTypeStr()) {
      tensor = ops::make_scalar(scope.tensor(node.input(0)).dtype, tensor.values<float>().at(0));
    }
    const auto index = static_cast<int>(input - schema.inputs().begin());
    while (node.input_size() <= index) node.add_input();
    node.set_input(index, scope.constant(std::move(tensor)));
    node.mutable_attribute()->DeleteSubrange(i, 1);
  }
}

/// An empty tensor can stand for an input that is left out.
void drop_empty_inputs(onnx::NodeProto& node, const Scope& scope) {
  for (int i = 1; i < node.input_size(); ++i) {
    if (has_input(node, i) && scope.tensor(node.input(i)).elements() == 0) node.set_input(i, "");
  }
}

/// Decomposed operators compute in float32, as our kernels do.
std::string cast_to_fp32(const std::string& name, Scope& scope) {
  if (info(scope.tensor(name).dtype).bytes > 2) return name;
  return scope.emit("Cast", {name}, {{"to", {onnx::TensorProto::FLOAT}}});
}

/// Emits `output` as the value, cast to the type of `like`.
void emit_output(const std::string& value, const std::string& like, const std::string& output, Scope& scope) {
  const ops::DType dtype = scope.tensor(like).dtype;
  if (scope.tensor(value).dtype == dtype) {
    scope.emit("Identity", {value}, {}, output);
  } else {
    scope.emit("Cast", {value}, {{"to", {static_cast<int>(dtype)}}}, output);
  }
}

void upgrade_old_resize(onnx::NodeProto& node) {
  if (node.input_size() == 2) node.add_input(std::exchange(*node.mutable_input(1), {}));
  add_text(node, "coordinate_transformation_mode", "asymmetric");
  add_text(node, "nearest_mode", "opset_10");
}

/// Before opset 13 it went over all the axes from `axis` on.
bool decompose_old_softmax(const onnx::NodeProto& node, Scope& scope) {
  const ops::Tensor x = scope.tensor(node.input(0));
  const int64_t axis = ops::from_front(find_attribute(node, "axis")->i(), x);
  if (ops::product(std::span(x.shape).subspan(axis + 1)) == 1) return false;
  const std::string rows = scope.emit("Flatten", {node.input(0)}, {{"axis", {axis}}});
  scope.reshape(scope.emit(node.op_type(), {rows}), x.shape, node.output(0));
  return true;
}

/// A Clip with computed bounds becomes Max and Min. Bounds that are known at load stay attributes of a Clip.
bool decompose_computed_clip(const onnx::NodeProto& node, Scope& scope) {
  const auto is_computed = [&](int i) { return has_input(node, i) && !scope.tensor(node.input(i)).data; };
  if (!is_computed(1) && !is_computed(2)) return false;
  std::string result = node.input(0);
  if (has_input(node, 1))
    result = scope.emit("Max", {result, node.input(1)}, {}, has_input(node, 2) ? "" : node.output(0));
  if (has_input(node, 2)) scope.emit("Min", {result, node.input(2)}, {}, node.output(0));
  return true;
}

/// Zeros stay zeros.
void decompose_lp_normalization(const onnx::NodeProto& node, Scope& scope) {
  const int64_t p = integer_attribute(node, "p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2");
  const std::string x = cast_to_fp32(node.input(0), scope);
  const std::string norm =
      scope.emit(p == 1 ? "ReduceL1" : "ReduceL2", {x, scope.list({integer_attribute(node, "axis", -1)})});
  const std::string one = scope.constant(ops::make_scalar(scope.tensor(x).dtype, 1));
  const std::string positive = scope.emit("Cast", {norm}, {{"to", {onnx::TensorProto::BOOL}}});
  emit_output(scope.emit("Div", {x, scope.emit("Where", {positive, norm, one})}), node.input(0), node.output(0), scope);
}

/// Normalises by the batch's own statistics, and yields what the running ones would become.
bool decompose_training_batch_normalization(const onnx::NodeProto& node, Scope& scope) {
  if (integer_attribute(node, "training_mode", 0) == 0) return false;
  const std::string x = cast_to_fp32(node.input(0), scope);
  ops::Shape others{0};
  for (int64_t axis = 2; axis < scope.tensor(x).rank(); ++axis) others.push_back(axis);
  const auto average = [&](const std::string& values) {
    return scope.emit("ReduceMean", {values, scope.list(others)});
  };
  const auto number = [&](const char* name, float otherwise) {
    const onnx::AttributeProto* const attribute = find_attribute(node, name);
    return scope.constant(ops::make_scalar(scope.tensor(x).dtype, attribute != nullptr ? attribute->f() : otherwise));
  };
  const std::string mean = average(x);
  const std::string centred = scope.emit("Sub", {x, mean});
  const std::string variance = average(scope.emit("Mul", {centred, centred}));
  const auto input = [&](int i) { return scope.reshape(cast_to_fp32(node.input(i), scope), scope.tensor(mean).shape); };
  const std::string deviation = scope.emit("Sqrt", {scope.emit("Add", {variance, number("epsilon", 1e-5F)})});
  const std::string scaled = scope.emit("Mul", {centred, scope.emit("Div", {input(1), deviation})});
  emit_output(scope.emit("Add", {scaled, input(2)}), node.input(0), node.output(0), scope);
  for (int i = 1; i < node.output_size(); ++i) {
    const std::string& current = i == 1 ? mean : variance;
    const std::string kept = scope.emit("Mul", {scope.emit("Sub", {input(i + 2), current}), number("momentum", 0.9F)});
    const std::string& running = node.input(i + 2);
    emit_output(scope.reshape(scope.emit("Add", {current, kept}), scope.tensor(running).shape), running, node.output(i),
                scope);
  }
  return true;
}

/// NonZero is evaluated at load, since its output's shape depends on its input's values. Old PyTorch exports arange
/// with it.
ops::Tensor non_zero(const ops::Tensor& x) {
  require(x.data != nullptr, "the shape of its output depends on values that are computed while the graph runs");
  ops::Shape found;
  for (int64_t i = 0; const double value : x.values<double>()) {
    if (value != 0) found.push_back(i);
    ++i;
  }
  const ops::Shape strides = x.strides();
  const int64_t count = std::ssize(found);
  return ops::make_tensor(ops::DType::int64, {x.rank(), count},
                          [&](int64_t i) { return found[i % count] / strides[i / count] % x.shape[i / count]; });
}

}  // namespace

const onnx::OpSchema* current_schema(const std::string& type, int opset) {
  return onnx::OpSchemaRegistry::Schema(type, std::max(opset, ops::opset));
}

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? nullptr : &*found;
}

int64_t integer_attribute(const onnx::NodeProto& node, std::string_view name, int64_t otherwise) {
  const onnx::AttributeProto* const attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->i() : otherwise;
}

bool has_input(const onnx::NodeProto& node, int index) {
  return index < node.input_size() && !node.input(index).empty();
}

void upgrade(onnx::NodeProto& node, int opset, Scope& scope) {
  if (node.op_type() == "Scatter") node.set_op_type("ScatterElements");
  if (node.op_type() == "Upsample") node.set_op_type("Resize");
  if (node.op_type() == "CastLike") {
    node.set_op_type("Cast");
    add_integer(node, "to", static_cast<int>(scope.tensor(node.input(1)).dtype));
    node.mutable_input()->RemoveLast();
  }
  if (node.op_type() == "Resize" && opset < 11) upgrade_old_resize(node);
  if (const auto* schema = current_schema(node.op_type(), opset); schema != nullptr && opset < ops::opset) {
    move_attributes_to_inputs(node, *schema, scope);
  }
  if (node.op_type() == "Resize" || node.op_type() == "Squeeze") drop_empty_inputs(node, scope);
  if (node.op_type() == "Split" && opset < 18 && !has_input(node, 1))
    add_integer(node, "num_outputs", node.output_size());
  if (is_softmax(node) && opset < 13 && find_attribute(node, "axis") == nullptr) add_integer(node, "axis", 1);
}

bool decompose(const onnx::NodeProto& node, int opset, Scope& scope) {
  if (is_softmax(node) && opset < 13) return decompose_old_softmax(node, scope);
  if (node.op_type() == "Einsum") {
    decompose_einsum(scope, find_attribute(node, "equation")->s(), {node.input().begin(), node.input().end()},
                     node.output(0));
    return true;
  }
  if (node.op_type() == "NonZero") {
    scope.emit("Identity", {scope.constant(non_zero(scope.tensor(node.input(0))))}, {}, node.output(0));
    return true;
  }
  if (node.op_type() == "LpNormalization") {
    decompose_lp_normalization(node, scope);
    return true;
  }
  if (node.op_type() == "BatchNormalization") return decompose_training_batch_normalization(node, scope);
  return node.op_type() == "Clip" && decompose_computed_clip(node, scope);
}

Body function_body(onnx::NodeProto node, int opset, const Scope& scope, const std::string& prefix) {
  const onnx::OpSchema* const schema = current_schema(node.op_type(), opset);
  if (const auto* mode = find_attribute(node, "qk_matmul_output_mode"); mode != nullptr && node.output_size() > 3) {
    require(mode->i() != 1 && mode->i() != 2,
            "qk_matmul_output_mode 1 and 2 are ambiguous, because ONNX 1.22 swapped them within the same opset");
  }
  onnx::FunctionProto function;
  if (schema != nullptr && schema->HasContextDependentFunction()) {
    std::vector<onnx::TypeProto> types;
    for (const std::string& name : node.input())
      types.push_back(name.empty() ? onnx::TypeProto() : type_of(scope.tensor(name)));
    require(schema->BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, types), function),
            "ONNX does not define it for these inputs and attributes");
  } else {
    require(schema != nullptr && schema->HasFunction(), "this operator is not supported");
    function = *schema->GetFunction();
  }

  Body body{.opset = schema->since_version()};
  for (const onnx::OperatorSetIdProto& import : function.opset_import()) {
    if (import.domain().empty()) body.opset = static_cast<int>(import.version());
  }
  while (node.input_size() < function.input_size()) node.add_input();
  node.set_name(prefix);
  onnx::FunctionExpandHelper(node, function, body.graph, prefix);
  // The helper gives a name to inputs that are left out, and an empty value to attributes that are.
  for (int n = 0; n < function.node_size(); ++n) {
    auto& attributes = *body.graph.mutable_node(n)->mutable_attribute();
    const auto is_empty = [](const onnx::AttributeProto& attribute) { return !attribute.has_type(); };
    attributes.erase(std::remove_if(attributes.begin(), attributes.end(), is_empty), attributes.end());
    for (int i = 0; i < function.node(n).input_size(); ++i) {
      if (function.node(n).input(i).empty()) body.graph.mutable_node(n)->set_input(i, "");
    }
  }
  return body;
}

}  // namespace optally::runtime
