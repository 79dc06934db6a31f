#pragma once

#include <filesystem>
#include <map>

#include "runtime/graph/graph.hpp"

namespace optally::runtime {

inline constexpr int64_t max_nodes = 100'000;
inline constexpr int64_t max_json_bytes = 16 << 20;
inline constexpr size_t max_json_nesting = 32;

struct LoadOptions {
  std::map<std::string, int64_t> dims;  ///< Sizes of symbolic dimensions.

  /// Values for inputs, and replacements for weights. Other inputs get seeded values that are valid for their use.
  std::map<std::string, ops::Tensor> given;

  bool train = false;               ///< The weights that are trained become parameters, and are not folded.
  std::vector<std::string> frozen;  ///< Shell patterns for the names of weights that stay constants even so.
};

/// Loads a JSON graph if the name ends in .json, else an ONNX model. Messages name the node and the cause.
Graph load_graph(const std::filesystem::path& path, const LoadOptions& options = {});

/// What another engine needs to run an ONNX model.
struct ModelInputs {
  std::vector<Value> inputs;
  std::vector<Dimension> dims;
  std::string changed_model;  ///< If weights were given, the bytes of an ONNX file that has them.
};

/// The inputs that load_graph() would give the model, whatever its operators are. Large weights are not read.
ModelInputs load_inputs(const std::filesystem::path& path, const LoadOptions& options);

/// Whether ops::DType has the element type that ONNX gives this number.
bool is_supported_dtype(int data_type);

/// Such as "batch=4, sequence=128 (default)".
std::string describe_dimensions(const std::vector<Dimension>& dims);

/// To follow the message of a failure that default sizes may have caused. Empty if none was used.
std::string default_dimensions_note(const std::vector<Dimension>& dims);

}  // namespace optally::runtime
