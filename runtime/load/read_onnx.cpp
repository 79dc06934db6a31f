#include <google/protobuf/io/zero_copy_stream_impl.h>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/external_data.hpp"
#include "runtime/load/input_file.hpp"
#include "runtime/load/model.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

bool is_external(const onnx::TensorProto& tensor) { return tensor.data_location() == onnx::TensorProto::EXTERNAL; }

std::string weight_subject(const onnx::TensorProto& weight) { return fmt::format("weight '{}'", weight.name()); }

/// Visits the tensors of Constant nodes and the weights of subgraphs, at any depth.
void for_each_inner_tensor(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& visit) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) visit(*attribute.mutable_t());
      if (!attribute.has_g()) continue;
      for (onnx::TensorProto& weight : *attribute.mutable_g()->mutable_initializer()) visit(weight);
      for_each_inner_tensor(*attribute.mutable_g(), visit);
    }
  }
}

onnx::ModelProto parse_onnx(const std::filesystem::path& path) {
  const InputFile file(path);
  ops::require(file.size() < std::numeric_limits<int>::max(),
               "an ONNX file must be under 2 GiB; save larger weights as external data");
  onnx::ModelProto proto;
  constexpr int block_bytes = 256 << 10;
  google::protobuf::io::FileInputStream stream(file.descriptor(), block_bytes);
  ops::require(proto.ParseFromZeroCopyStream(&stream) && proto.has_graph(),
               "it is not an ONNX model, or is cut short (a JSON graph's name must end in .json)");
  return proto;
}

}  // namespace

Model read_onnx(const std::filesystem::path& path) {
  Model model{.proto = parse_onnx(path), .path = path};

  // Older models list their weights among the inputs.
  onnx::GraphProto& graph = *model.proto.mutable_graph();
  std::unordered_set<std::string_view> weights;
  for (const onnx::TensorProto& weight : graph.initializer()) weights.insert(weight.name());
  auto& inputs = *graph.mutable_input();
  const auto is_weight = [&](const onnx::ValueInfoProto& input) { return weights.contains(input.name()); };
  inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_weight), inputs.end());

  // Declared shapes may be symbolic or stale. They are all inferred afresh.
  graph.clear_value_info();
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) output.clear_type();
  return model;
}

void take_weights(Model& model) {
  onnx::GraphProto& graph = *model.proto.mutable_graph();
  for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
    const std::string name = weight.name();
    ops::with_error_context(weight_subject(weight), [&] {
      ops::Tensor tensor = is_external(weight) ? read_external(weight, model.path) : take_tensor(weight);
      ops::require(model.weights.emplace(name, std::move(tensor)).second, "it is defined twice");
    });
  }
  graph.clear_initializer();

  for_each_inner_tensor(graph, [&](onnx::TensorProto& tensor) {
    if (!is_external(tensor)) return;
    ops::with_error_context(weight_subject(tensor), [&] {
      const std::string name = tensor.name();
      tensor = to_proto(read_external(tensor, model.path));
      tensor.set_name(name);
    });
  });
}

void take_weight_types(Model& model) {
  const auto check_file = [&](const onnx::TensorProto& tensor) {
    if (!is_external(tensor)) return;
    ops::with_error_context(weight_subject(tensor), [&] { check_external(tensor, model.path); });
  };
  onnx::GraphProto& graph = *model.proto.mutable_graph();
  for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
    check_file(weight);
    if (!is_supported_dtype(weight.data_type())) continue;
    const std::string name = weight.name();
    ops::with_error_context(weight_subject(weight), [&] {
      constexpr int64_t most_elements = 1 << 12;
      const ops::Tensor type = tensor_type(weight);
      model.weights[name] = is_external(weight) || type.elements() > most_elements ? type : take_tensor(weight);
    });
  }
  graph.clear_initializer();
  for_each_inner_tensor(graph, check_file);
}

std::string replace_weights(const std::filesystem::path& path, const std::map<std::string, ops::Tensor>& given) {
  onnx::ModelProto proto = parse_onnx(path);
  for (onnx::TensorProto& weight : *proto.mutable_graph()->mutable_initializer()) {
    resolve_external(weight, path);
    const auto found = given.find(weight.name());
    if (found == given.end()) continue;
    weight = to_proto(found->second);
    weight.set_name(found->first);
  }
  for_each_inner_tensor(*proto.mutable_graph(), [&](onnx::TensorProto& tensor) { resolve_external(tensor, path); });
  ops::require(proto.ByteSizeLong() < std::numeric_limits<int>::max(), "with the given weights it is past 2 GiB");
  return proto.SerializeAsString();
}

}  // namespace optally::runtime
