#include "runtime/checks/indices.hpp"

namespace optally::runtime {

bool has_computed_indices(const Graph& graph, const Node& node) {
  const ops::Definition& definition = *node.definition;
  return !definition.internal && (definition.type.starts_with("Gather") || definition.type.starts_with("Scatter")) &&
         graph.values[node.inputs[1]].role == Value::Role::computed;
}

void check_indices(const Executor& executor, const Node& node) {
  if (!has_computed_indices(executor.graph(), node)) return;
  ops::Operation operation = executor.graph().operation(node);
  operation.inputs[1] = executor.read(node.inputs[1]);
  ops::with_error_context(node_subject(node.name, node.type()), [&] { node.definition->check(operation); });
}

}  // namespace optally::runtime
