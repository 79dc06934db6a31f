#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ops/core/error.hpp"
#include "ops/core/operation.hpp"

namespace optally::ops {

/// On a GPU, every buffer that a kernel is given starts at a multiple of this and is padded to the next. A kernel may
/// read and overwrite the padding.
inline constexpr int64_t buffer_alignment = 256;

constexpr int64_t aligned(int64_t bytes) {
  return (bytes + buffer_alignment - 1) / buffer_alignment * buffer_alignment;
}

/// Addresses on the back end's device.
struct Buffers {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  void* workspace = nullptr;

  template <class T>
  const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* output(size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// An operation that is planned and ready to launch. It must not outlive its back end.
struct Kernel {
  /// Starts the work, without planning, allocating or waiting for the device.
  std::function<void(const Buffers&)> launch;
  int64_t workspace_bytes = 0;

  /// Constant inputs of which the kernel keeps its own rearranged copy. It ignores their addresses in Buffers.
  std::vector<size_t> packed_inputs;
  int64_t packed_bytes = 0;
};

[[noreturn]] inline void throw_no_kernel() { throw DeviceError("the back end has no kernel for this operation"); }

struct BackendOptions {
  bool allow_tf32 = false;  ///< A GPU may run float32 GEMMs and convolutions in TF32.

  /// A GPU's algorithms are chosen by timing them, and the choices are kept for later runs. The CPU may use Winograd's.
  bool tune = false;
};

/// One device and one queue of work on it. Failures throw DeviceError.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string device_name() const = 0;

  /// Whether the device works in the host's memory, so that nothing needs to be uploaded.
  virtual bool is_host() const = 0;

  /// Whether float32 GEMMs and convolutions run in TF32: it was allowed, and the device has it.
  virtual bool uses_tf32() const { return false; }

  /// The layout in which convolutions of this type run fastest.
  virtual Layout convolution_layout(DType dtype) const = 0;

  /// Whether the library has a kernel for this FusedAttention. Only then can it be prepared.
  virtual bool fuses(const Operation& attention) = 0;

  /// For an operation that has passed check(), is not a view and has something to write. Inputs with data are constant.
  virtual Kernel prepare(const Operation& operation) = 0;

  /// Returns a function that replays `work`. On a GPU it captures `work` into a CUDA graph now, without running it; on
  /// the CPU it returns `work` itself. The work must have run once before, and must not synchronise.
  virtual std::function<void()> capture_graph(std::function<void()> work) = 0;

  virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;

  /// Pinned host memory, for asynchronous copies.
  virtual std::shared_ptr<void> allocate_staging(int64_t bytes) = 0;

  /// Copies are queued behind earlier work, and are complete after synchronize().
  virtual void upload(void* device, const void* host, int64_t bytes) = 0;
  virtual void download(void* host, const void* device, int64_t bytes) = 0;
  virtual void synchronize() = 0;
};

}  // namespace optally::ops
