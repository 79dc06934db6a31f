#pragma once

#include "ops/kernels/chain.hpp"
#include "ops/kernels/device.hpp"

namespace optally::ops::kernels {

/// Any element-wise operator, with its epilogue.
Kernel elementwise(Device device, const Operation& operation);

/// A chain of one link, with a kernel that is compiled for its function. Only GPUs have these.
Kernel single_function(Device device, const Chain& chain, DType computing);
Kernel single_dense_function(Device device, const Chain& chain);

}  // namespace optally::ops::kernels
