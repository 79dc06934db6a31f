#include "runtime/apply_passes.hpp"

#include "ops/cpu/keep_nan.hpp"
#include "runtime/passes/passes.hpp"

namespace optally::runtime {

void apply_passes(Graph& graph, const SessionOptions& options, ops::Backend& backend,
                  const std::optional<ops::Tensor>& target) {
  if (options.optimize && !options.training) {
    drop_identities(graph);
    drop_redundant_nodes(graph);
  }
  if (options.optimize) {
    recognise_layer_norms(graph);
    recognise_activations(graph);
  }
  if (options.training) {
    add_training(graph, *options.training, target, options.precision);
  } else if (options.optimize) {
    fold_into_weights(graph);
    if (!options.keep_nan) fuse_attention(graph, backend, options.precision);
  }
  if (options.precision) set_precision(graph, *options.precision);
  if (options.optimize) {
    drop_identities(graph);
    // cuDNN and cuBLASLt do not promise that an epilogue keeps a NaN.
    if (!options.keep_nan || backend.is_host()) fuse_epilogues(graph);
  }
  if (options.keep_nan && backend.is_host()) {
    for (Node& node : graph.nodes) node.attributes[ops::cpu::keep_nan] = "";
  }
}

}  // namespace optally::runtime
