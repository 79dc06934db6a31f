#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>

// An emulated GPU under the CUDA back end. Our own kernels are compiled for the host and run thread by thread. The real
// cuDNN validates graphs and builds plans for a described GPU, the real cuBLASLt keeps descriptors, and host code
// computes what NVIDIA's documents say that they do. Nothing here shows how a GPU rounds, orders memory or performs.
namespace optally::test::emulator {

/// When cuDNN may build a plan that it compiles with NVRTC, which takes about a second.
enum class Compile { never, attention, always };

struct State {
  int kernels = 0;  ///< Launched so far, of ours and the libraries'. A graph's count each time that it is launched.
  std::string last_kernel;  ///< Its mangled name.
  int graph_launches = 0;
  bool used_tensor_cores = false;  ///< By cuDNN's notes on any plan that was built.
  Compile compile = Compile::attention;
  bool blas_epilogues = true;  ///< Whether cuBLASLt's heuristics find algorithms with one.

  /// Set when queued work fails. As on a GPU, every later call returns it.
  cudaError_t sticky_error = cudaSuccess;
};

State& state();

/// Such as 90 for an H100, which is the default. OPTALLY_EMULATED_SM chooses another.
int compute_capability();

/// Queues a kernel, or adds it to the graph that is being captured. Queued work runs only when the host waits for it,
/// so a missing synchronisation gives a wrong result. If `run` throws, the context is lost.
cudaError_t launch(const char* name, dim3 grid, dim3 block, cudaStream_t stream, std::function<void()> run);

}  // namespace optally::test::emulator
