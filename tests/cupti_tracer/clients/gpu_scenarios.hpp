#pragma once

#include "tests/cupti_tracer/clients/gpu.hpp"
#include "tests/cupti_tracer/clients/scenario.hpp"

inline void launches(const std::string& range, gpu::Kernel kernel, int count) {
  const Range around(range);
  repeat(count, [&] { gpu::launch(kernel); });
}

inline std::function<void()> capture_layers() {
  return gpu::capture([] {
    const Range model("model");
    repeat(2, [] { launches("layer", gpu::Kernel::alpha, 3); });
    gpu::launch(gpu::Kernel::beta);
  });
}

/// Those that start and stop the tracer themselves. Each is given the capture's path.
Scenarios embedding_scenarios();
