#pragma once

#include <optional>

#include "ops/backend/backend.hpp"

namespace optally::ops::cpu {

/// oneDNN's kernel for the operation, if it has one with ONNX's semantics.
std::optional<Kernel> onednn_kernel(const Operation& operation, const BackendOptions& options = {});

}  // namespace optally::ops::cpu
