#pragma once

#include <optional>

#include "ops/cpu/onednn.hpp"

namespace optally::ops::cpu {

/// A unary operator as oneDNN knows it.
struct Activation {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

/// Nothing if oneDNN lacks the operator.
std::optional<Activation> activation_of(const Operation& operation);

/// A convolution or a GEMM, before its epilogue is added.
struct Fusable {
  /// Returns an empty descriptor where oneDNN has no implementation.
  std::function<dnnl::primitive_desc(DataType, const dnnl::primitive_attr&)> describe;
  std::vector<Argument> arguments;

  /// An epilogue operand in the shape that the primitive's post-op needs. Empty if it has none.
  std::function<std::optional<Tensor>(const Tensor&)> view_operand;

  /// Before the epilogue, output = alpha * result + beta * output.
  float alpha = 1;
  float beta = 0;
};

/// The primitive with as many of the epilogue's steps as it can apply at full speed, then our kernel for the rest.
Kernel fuse(const Fusable& fusable, const Operation& operation);

}  // namespace optally::ops::cpu
