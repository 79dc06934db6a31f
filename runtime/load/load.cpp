#include "runtime/load/load.hpp"

#include <strings.h>

#include <algorithm>

#include "ops/core/error_note.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/model.hpp"

namespace optally::runtime {
namespace {

bool is_json(const std::filesystem::path& path) { return strcasecmp(path.extension().c_str(), ".json") == 0; }

/// To follow a refusal: the command that runs the model on the other engine, which takes no JSON and does not train.
std::string other_engine_note(const std::filesystem::path& path, const LoadOptions& options) {
  if (is_json(path) || options.train) return {};
  const char* const quote = path.string().find_first_of(" ()&;") == std::string::npos ? "" : "'";
  return fmt::format("\nTo profile it on ONNX Runtime: optally run {0}{1}{0} --engine onnxruntime", quote,
                     path.string());
}

}  // namespace

int Model::opset() const {
  for (const onnx::OperatorSetIdProto& import : proto.opset_import()) {
    if (import.domain().empty() || import.domain() == "ai.onnx") {
      return static_cast<int>(std::clamp<int64_t>(import.version(), 0, std::numeric_limits<int>::max()));
    }
  }
  ops::refuse("the model does not say which ONNX opset it uses");
}

Graph load_graph(const std::filesystem::path& path, const LoadOptions& options) {
  return ops::with_error_context(path, [&] {
    Model model = is_json(path) ? read_json(path) : read_onnx(path);
    inline_functions(model);
    const std::string other_engine = other_engine_note(path, options);
    ops::with_error_note(other_engine, [&] { require_supported(model); });
    take_weights(model);

    // What is left is in subgraphs, and matters only if the load fails.
    const std::string unsupported = list_unsupported(model);
    const std::string advice = (unsupported.empty() ? "" : "\n" + unsupported) + other_engine;
    ops::with_error_note(advice, [&] { check_nodes(model); });
    if (options.train) choose_trained(model, options.frozen);
    bind_inputs(model, options);
    return ops::with_error_note(default_dimensions_note(model.dims) + advice, [&] { return build_graph(model); });
  });
}

ModelInputs load_inputs(const std::filesystem::path& path, const LoadOptions& options) {
  return ops::with_error_context(path, [&] {
    ops::require(!is_json(path), "only optally's own engine runs JSON graphs");
    Model model = read_onnx(path);
    inline_functions(model);
    take_weight_types(model);
    bind_inputs(model, options);
    drop_unsupported_nodes(model);
    const Graph graph = build_partial_graph(model);
    ModelInputs result{.dims = graph.dims};
    for (const ValueId id : graph.inputs) result.inputs.push_back(graph.values[id]);
    const auto is_weight = [&](const auto& given) { return model.weights.contains(given.first); };
    if (std::ranges::any_of(options.given, is_weight)) result.changed_model = replace_weights(path, options.given);
    return result;
  });
}

}  // namespace optally::runtime
