#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/core/tensor.hpp"

namespace optally::runtime {

/// The graph so far, for code that decomposes one of the file's nodes. Values are referred to by name.
class Scope {
 public:
  using Names = std::vector<std::string>;
  using Integers = std::map<std::string, ops::Shape>;

  virtual ~Scope() = default;

  /// It has data where that follows from the constants and the given inputs.
  virtual ops::Tensor tensor(const std::string& name) const = 0;

  /// Returns the name of a new constant.
  virtual std::string constant(ops::Tensor tensor) = 0;

  /// Adds a node as part of the file's current node, and returns its output's name, which is generated unless given.
  virtual std::string emit(const std::string& type, const Names& inputs, const Integers& attributes = {},
                           const std::string& output = {}) = 0;

  /// The same for a node with several outputs.
  virtual Names emit_several(const std::string& type, const Names& inputs, const Integers& attributes,
                             size_t outputs) = 0;

  std::string list(const ops::Shape& values) { return constant(ops::make_list(ops::DType::int64, values)); }

  std::string reshape(const std::string& name, const ops::Shape& shape, const std::string& output = {}) {
    if (output.empty() && tensor(name).shape == shape) return name;
    return emit("Reshape", {name, list(shape)}, {{"allowzero", {1}}}, output);
  }
};

/// Decomposes an Einsum into Transpose, ReduceSum and MatMul nodes.
void decompose_einsum(Scope& scope, std::string equation, const Scope::Names& inputs, const std::string& output);

}  // namespace optally::runtime
