#pragma once

#include "ops/kernels/reduce.hpp"

// A kernel that is launched from here lists the Elements that stand for its operation's inputs and outputs:
//
//     void bind(const Buffers& buffers) { bind_all(buffers, {&dy, &x}, {&dx}); }
namespace optally::ops::kernels {

/// Those past the operation's last input or output keep no data.
inline void bind_all(const Buffers& buffers, std::initializer_list<Elements*> inputs,
                     std::initializer_list<Elements*> outputs) {
  for (size_t i = 0; i < std::min(inputs.size(), buffers.inputs.size()); ++i)
    inputs.begin()[i]->bind(buffers.inputs[i]);
  for (size_t i = 0; i < std::min(outputs.size(), buffers.outputs.size()); ++i) {
    outputs.begin()[i]->bind(buffers.outputs[i]);
  }
}

template <class Work>
Kernel over_runs(Device device, int64_t rows, int64_t length, Work work) {
  return {[=](const Buffers& buffers) mutable {
    work.bind(buffers);
    device.for_runs(rows, length, work);
  }};
}

template <class Work>
Kernel over_teams(Device device, int64_t rows, int64_t length, Work work, bool apart = false) {
  return {[=](const Buffers& buffers) mutable {
    work.bind(buffers);
    device.for_teams(rows, length, work, apart);
  }};
}

/// The base of a reduction's kernel that adds floats.
template <int Totals, class Path = AnyLayout>
struct Sums {
  using Number = float;
  static constexpr bool wide = true;
  static constexpr int vector_width = Path::vector_width;
  static constexpr int totals = Totals;

  OPTALLY_HOST_DEVICE float centre(int64_t) const { return 0; }
  OPTALLY_HOST_DEVICE float identity() const { return 0; }
  OPTALLY_HOST_DEVICE float combine(float a, float b) const { return a + b; }
};

template <class Work>
Kernel over_terms(Device device, const Reduction& reduction, Work work) {
  const Reduce<Work> reduce(device, reduction);
  return {[=](const Buffers& buffers) mutable {
            work.bind(buffers);
            reduce(work, buffers.workspace);
          },
          reduce.workspace_bytes()};
}

/// Values that decay would end among the subnormal numbers, on which a CPU is many times slower.
OPTALLY_HOST_DEVICE inline float flushed(float value, float least = 1e-30F) {
  return std::abs(value) < least ? 0 : value;
}

}  // namespace optally::ops::kernels
