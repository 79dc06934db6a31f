// What the names of TensorFlow's and JAX's operations say.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "trace/catalog.hpp"

namespace optally::trace {

struct TensorFlowOp {
  std::string_view name;
  std::string_view type;
};

/// Splits `model/dense/MatMul:MatMul`. Nothing for a name of any other form.
std::optional<TensorFlowOp> parse_tensorflow_op(std::string_view text);

/// Whether an op of this type only runs other ops, as a function call or a loop does.
bool runs_other_ops(std::string_view tensorflow_type);

struct NameScopes {
  /// Outermost first. An update has none: its scopes are the optimiser's.
  std::vector<std::string_view> modules;
  Pass pass = Pass::forward;
};

/// Reads `gradient_tape/model/dense/MatMul` or `jit(step)/transpose(jvp(Dense_0))/dot_general`. A gradient gets the
/// modules of its forward op.
NameScopes parse_name_scopes(std::string_view op_name);

/// `dense` for `dense_3`, which is how Keras, Flax and Haiku number the instances of a class.
std::string_view without_instance_number(std::string_view name);

}  // namespace optally::trace
