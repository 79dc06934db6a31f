#pragma once

#include <onnx/onnx_pb.h>

#include <unordered_map>
#include <unordered_set>

#include "runtime/load/load.hpp"

// The stages of load_graph, in order.
namespace optally::runtime {

/// A graph in ONNX's protobuf form. The weights are held apart, so that libonnx's passes do not copy them.
struct Model {
  onnx::ModelProto proto;  ///< Without the inputs that stand for initializers.
  std::filesystem::path path;
  std::unordered_map<std::string, ops::Tensor> weights;
  std::unordered_set<std::string> trained;  ///< Among the weights.
  std::map<std::string, int64_t> default_dims;
  std::vector<Value> inputs;  ///< Only those that the user gave have data.
  std::vector<Dimension> dims;

  int opset() const;
};

Model read_onnx(const std::filesystem::path& path);
Model read_json(const std::filesystem::path& path);

/// Inlines functions, and gives each node a name of its own.
void inline_functions(Model& model);

/// The operators that a file may use, sorted: those with a definition, and those that are decomposed into them.
const std::vector<std::string_view>& supported_operators();
bool is_supported(const onnx::NodeProto& node);

/// A message with every operator that is not supported, those of subgraphs too. Empty if there is none.
std::string list_unsupported(const Model& model);

/// Refuses an opset, a type of weight or an operator of the main graph that is not supported. Those of subgraphs may
/// be in a branch that is never taken.
void require_supported(const Model& model);

/// Moves the initializers to `weights`, and reads all external data.
void take_weights(Model& model);

/// Sorts the nodes, and refuses those that are malformed.
void check_nodes(Model& model);

/// Fills in `trained`, and leaves only the first output.
void choose_trained(Model& model, const std::vector<std::string>& frozen);

/// Fills in `dims` and `inputs`, and replaces the weights that the user gave.
void bind_inputs(Model& model, const LoadOptions& options);

/// Upgrades nodes, infers shapes and folds constants, node by node, since each needs the others.
Graph build_graph(Model& model);

// The stages that load_inputs has in place of their namesakes. It needs only the start of the graph, which shows what
// the inputs are used for.

/// Large and external weights get no data, and those of unsupported types are left out.
void take_weight_types(Model& model);

/// Removes the nodes that are malformed or not supported.
void drop_unsupported_nodes(Model& model);

/// Leaves out each node that cannot be built, and so all that depends on it. The graph has no outputs.
Graph build_partial_graph(Model& model);

/// The bytes of the ONNX file, with these tensors in place of its weights of the same names. Its external data is
/// relative to the folder of the resolved file.
std::string replace_weights(const std::filesystem::path& path, const std::map<std::string, ops::Tensor>& given);

}  // namespace optally::runtime
