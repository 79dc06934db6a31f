#include "ops/cpu/keep_nan.hpp"

#include <algorithm>

#include "ops/backend/epilogue.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/post_ops.hpp"

namespace optally::ops::cpu {

Kernel prepare_keeping_nan(Backend& backend, const Operation& operation) {
  const std::string& type = operation.type;
  if (type == "MaxPool" || type == "Softmax" || type == "LogSoftmax" || activation_of(operation)) {
    return own_kernel(operation);
  }
  Operation head = operation;
  head.attributes.erase(keep_nan);
  if (!type.starts_with("Conv") && type != "Gemm" && type != "MatMul") return backend.prepare(head);
  // A bias or a residual can stay in the library's kernel.
  const auto is_activation = [](const EpilogueStep& step) { return !step.operand; };
  head.epilogue.erase(std::ranges::find_if(head.epilogue, is_activation), head.epilogue.end());
  return with_epilogue(backend.prepare(head), operation, head.epilogue.size(), own_kernel);
}

}  // namespace optally::ops::cpu
