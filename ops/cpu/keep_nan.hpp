#pragma once

#include "ops/backend/backend.hpp"

// oneDNN's activations, max pool and softmax use x86's max and min instructions, which turn a NaN into a number.
namespace optally::ops::cpu {

/// An operation with this attribute gets a kernel that does not, even if it is slower.
inline constexpr const char* keep_nan = "keep_nan";

/// Takes our own kernels for those operators and for every epilogue, and leaves the rest to the back end.
Kernel prepare_keeping_nan(Backend& backend, const Operation& operation);

}  // namespace optally::ops::cpu
