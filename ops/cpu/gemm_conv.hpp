#pragma once

#include "ops/backend/backend.hpp"

// The operators that oneDNN always runs.
namespace optally::ops::cpu {

Kernel convolution(const Operation& operation);
Kernel gemm_kernel(const Operation& operation);
Kernel attention(const Operation& operation);

/// Whether a FusedAttention has enough blocks of queries to keep every thread busy, as each works on one at a time.
bool attention_fills_threads(const Operation& operation);

/// ConvGradFilter as im2col and GEMM over bands of pixels. For a small dilated filter and a large image that is twice
/// as fast as oneDNN's own. Empty for other cases.
std::optional<Kernel> dilated_filter_gradient(const Operation& operation);

/// One row times a constant fp32 matrix, as in a decode step. That is bound by memory, which it reads half as fast
/// again as oneDNN does. Empty for other cases.
std::optional<Kernel> gemv_kernel(const Operation& operation);

/// A 3x3 Conv with a constant fp32 filter by Winograd's algorithm, which oneDNN lacks on x86. Empty for other cases,
/// and where a direct convolution is faster.
std::optional<Kernel> winograd_convolution(const Operation& operation);

}  // namespace optally::ops::cpu
