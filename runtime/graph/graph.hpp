#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/definitions/definition.hpp"

namespace optally::runtime {

using ValueId = size_t;

struct Value {
  enum class Role {
    input,     ///< Its data is what each iteration starts from.
    constant,  ///< A weight, or something folded.
    computed,  ///< It has no data.

    // These two last from one iteration to the next. A node that updates one has it as an input and as an output.
    parameter,  ///< A trained weight or a running statistic. Its data is its first value, row-major in any layout.
    state,      ///< The optimiser's. It starts as zeros.
  };

  std::string name;
  Role role = Role::computed;
  ops::Tensor tensor;

  bool persists() const { return role == Role::parameter || role == Role::state; }
};

/// The part of a training step that a node belongs to.
enum class Pass { forward, backward, update };

struct Node {
  std::string name;  ///< Unique among the nodes of its type().
  const ops::Definition* definition = nullptr;
  ops::Attributes attributes;
  std::vector<ValueId> inputs;  ///< The operator's, then the operands of the epilogue.
  std::vector<ValueId> outputs;
  std::vector<ops::EpilogueStep> epilogue;  ///< A step's operand tensor is only a placeholder here.

  /// Indices into Graph::originals: the file's nodes that this one implements, differentiates or updates.
  std::vector<size_t> origins;
  Pass pass = Pass::forward;
  std::string label;  ///< Where it is not empty, reports call the node this instead of its operator's type.

  std::string type() const { return label.empty() ? std::string(definition->type) : label; }
};

/// A module of the model that the graph was exported from, such as an `nn.Module`.
struct ModuleScope {
  std::string type;   ///< Its class; empty if not known.
  std::string label;  ///< Its path from the module around it; empty for the model itself.

  bool operator==(const ModuleScope&) const = default;
};

/// Outermost first.
using ModuleStack = std::vector<ModuleScope>;

/// A node as the user's file has it.
struct SourceNode {
  std::string name;
  std::string type;
  std::optional<ModuleStack> modules;  ///< Nothing if the file does not say.
};

/// An open dimension of the inputs, and the size that it was given.
struct Dimension {
  std::string name;
  int64_t size = 0;
  bool is_default = false;  ///< Neither the user nor the graph chose it.
};

/// A checked graph with every shape known and its constants folded. Nodes come after those that feed them.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<SourceNode> originals;  ///< Those that no forward node has among its origins were folded away.
  std::vector<Dimension> dims;

  /// Of its inputs, only constants have data.
  ops::Operation operation(const Node& node) const;
};

/// How messages name a node.
std::string node_subject(std::string_view name, std::string_view type);

}  // namespace optally::runtime
