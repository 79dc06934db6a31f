#pragma once

#include <string>
#include <vector>

#include "ops/backend/backend.hpp"

namespace optally::ops {

struct DeviceChoice {
  enum class Kind { automatic, cpu, cuda } kind = Kind::automatic;
  int gpu = 0;
  BackendOptions options;
};

/// `automatic` means the CPU only where there is no GPU. A GPU that is wanted or present and cannot be used throws
/// DeviceError, which says what is missing.
std::unique_ptr<Backend> open_backend(const DeviceChoice& choice);

/// Applies the same rules for another engine. Returns false if they mean the CPU. Otherwise calls `open` with the GPU's
/// name, and words a DeviceError from it as open_backend() does.
bool with_chosen_gpu(const DeviceChoice& choice, const std::function<void(const std::string&)>& open);

/// What this machine offers the CUDA back end.
struct CudaStatus {
  std::string driver;                  ///< The newest CUDA version that it runs, such as "13.0"; empty without one.
  std::string driver_release;          ///< Such as "580.65.06", if its file says.
  std::vector<std::string> gpus;       ///< Their names and compute capabilities, by device number.
  std::string gpu_problem;             ///< Why `gpus` is empty.
  std::vector<std::string> libraries;  ///< What the module loaded, such as "cuDNN 9.19.0".
  std::string module_problem;          ///< Why `libraries` is empty, and what to do about it.

  /// One line with the versions of the driver and the libraries, for error messages.
  std::string versions() const;
};

/// Loads the driver and the CUDA module if it can, but opens no GPU.
CudaStatus cuda_status();

}  // namespace optally::ops
