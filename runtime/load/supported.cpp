#include <onnx/defs/schema.h>

#include <algorithm>

#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/model.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

constexpr int oldest_opset = 7;

struct OperatorUses {
  std::string first_node;
  int64_t count = 0;
};

void find_unsupported(const onnx::GraphProto& graph, const std::string& owner,
                      std::map<std::string, OperatorUses>& found) {
  for (const onnx::NodeProto& node : graph.node()) {
    const std::string& name = node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
    if (!is_supported(node)) {
      OperatorUses& uses = found[node.domain().empty() ? node.op_type() : node.domain() + "." + node.op_type()];
      if (uses.count++ == 0) uses.first_node = fmt::format("node '{}'{}", name, owner);
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) find_unsupported(attribute.g(), fmt::format(" of {} '{}'", node.op_type(), name), found);
    }
  }
}

}  // namespace

const std::vector<std::string_view>& supported_operators() {
  static const auto all = [] {
    // Those that rewrite.cpp and sequences.cpp know, and those whose function bodies in ONNX need nothing that is
    // missing here.
    std::vector<std::string_view> types{"Attention",
                                        "BlackmanWindow",
                                        "CastLike",
                                        "CenterCropPad",
                                        "ConcatFromSequence",
                                        "Einsum",
                                        "HammingWindow",
                                        "HannWindow",
                                        "If",
                                        "LpNormalization",
                                        "MeanVarianceNormalization",
                                        "NegativeLogLikelihoodLoss",
                                        "NonZero",
                                        "RotaryEmbedding",
                                        "Scatter",
                                        "SequenceAt",
                                        "SequenceConstruct",
                                        "SequenceEmpty",
                                        "SequenceErase",
                                        "SequenceInsert",
                                        "SequenceLength",
                                        "SequenceMap",
                                        "SoftmaxCrossEntropyLoss",
                                        "SplitToSequence",
                                        "Upsample"};
    for (const ops::Definition& definition : ops::definitions()) {
      if (!definition.internal) types.push_back(definition.type);
    }
    std::ranges::sort(types);
    return types;
  }();
  return all;
}

bool is_supported(const onnx::NodeProto& node) {
  return (node.domain().empty() || node.domain() == "ai.onnx") &&
         std::ranges::binary_search(supported_operators(), node.op_type());
}

std::string list_unsupported(const Model& model) {
  std::map<std::string, OperatorUses> found;
  find_unsupported(model.proto.graph(), "", found);
  std::string message = found.empty() ? "" : "unsupported operators:";
  for (const auto& [type, uses] : found) {
    message += fmt::format("\n  {}, in {}", type, uses.first_node);
    if (uses.count > 1) message += fmt::format(" and {} more", uses.count - 1);
  }
  return message;
}

void require_supported(const Model& model) {
  const onnx::GraphProto& graph = model.proto.graph();
  if (!std::ranges::all_of(graph.node(), is_supported)) throw std::runtime_error(list_unsupported(model));

  const int newest_opset = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  // An older model will do if none of its operators changed before the oldest opset.
  const auto is_unchanged = [&](const onnx::NodeProto& node) {
    return onnx::OpSchemaRegistry::Schema(node.op_type(), model.opset()) ==
           onnx::OpSchemaRegistry::Schema(node.op_type(), oldest_opset);
  };
  ops::require(model.opset() <= newest_opset &&
                   (model.opset() >= oldest_opset || std::ranges::all_of(graph.node(), is_unchanged)),
               "the model uses opset {}; opsets {} to {} are supported", model.opset(), oldest_opset, newest_opset);

  ops::require(graph.sparse_initializer().empty(), "sparse weights are not supported");
  for (const onnx::TensorProto& weight : graph.initializer()) {
    ops::with_error_context(fmt::format("weight '{}'", weight.name()), [&] { dtype_from_onnx(weight.data_type()); });
  }
}

}  // namespace optally::runtime
