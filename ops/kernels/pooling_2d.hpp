#pragma once

#include "ops/kernels/device.hpp"

namespace optally::ops::kernels {

/// The dense path's kernel for a pool or its gradient, if the device has one and the operation suits it.
#ifdef __CUDACC__
std::optional<Kernel> dense_pool(Device device, const Operation& operation);
#else
inline std::optional<Kernel> dense_pool(Device, const Operation&) { return std::nullopt; }
#endif

}  // namespace optally::ops::kernels
