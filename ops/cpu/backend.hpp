#pragma once

#include "ops/backend/backend.hpp"

namespace optally::ops::cpu {

std::unique_ptr<Backend> open(const BackendOptions& options = {});

/// How many threads kernels use. Set it before preparing any; the default is OpenMP's.
void set_threads(int count);
int threads();
/// How many processors this process may use.
int processors();

/// Runs one checked operation whose inputs all have data, and returns its outputs.
std::vector<Tensor> evaluate(const Operation& operation);

/// A row-major copy of a tensor with data, in that type.
Tensor converted(const Tensor& tensor, DType dtype);

/// The kernel from ops/kernels, even where oneDNN has a faster one.
Kernel own_kernel(const Operation& operation);

}  // namespace optally::ops::cpu
