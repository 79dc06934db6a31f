#pragma once

#include "ops/kernels/math.hpp"
#include "ops/kernels/slice.hpp"

// The arithmetic of each kind of pool, on its taps: the input elements under a window. The kernels differ only in how
// they find the taps.
namespace optally::ops::kernels {

/// A tap's number in its window, row-major, as MaxPoolTraining stores it for MaxPoolGrad.
using TapNumber = uint16_t;

/// What an average multiplies its sum by. A window that lies wholly in the padding gives 0.
template <class T, class Count>
OPTALLY_HOST_DEVICE T tap_weight(Count taps) {
  return taps > 0 ? math::fast_reciprocal(static_cast<T>(taps)) : 0;
}

template <class T, int Width>
OPTALLY_HOST_DEVICE void fill(Slice<Width> slice, Pack<T, Width>& pack, std::type_identity_t<T> value) {
  slice.for_each([&](int i) { pack[i] = value; });
}

struct MaxPool {
  static constexpr bool averages = false;
  static constexpr float start = -math::infinity<float>;

  template <class T, int Width>
  OPTALLY_HOST_DEVICE static void add(Slice<Width> slice, Pack<T, Width>& best, const Pack<T, Width>& tap) {
    slice.for_each([&](int i) { best[i] = math::max(best[i], tap[i]); });
  }
};

struct AveragePool {
  static constexpr bool averages = true;
  static constexpr float start = 0;

  template <class T, int Width>
  OPTALLY_HOST_DEVICE static void add(Slice<Width> slice, Pack<T, Width>& sum, const Pack<T, Width>& tap) {
    slice.for_each([&](int i) { sum[i] += tap[i]; });
  }
};

/// Also tracks the argmax, in `winners`, which starts as the window's first tap that is not padding. As in PyTorch, the
/// first of equal values wins, and so does a NaN.
struct MaxPoolTraining {
  static constexpr bool averages = false;
  static constexpr float start = -math::infinity<float>;

  template <int Width>
  OPTALLY_HOST_DEVICE static void add(Slice<Width> slice, Pack<float, Width>& best, Pack<int, Width>& winners,
                                      const Pack<float, Width>& tap, int number) {
    slice.for_each([&](int i) {
      winners[i] = (tap[i] > best[i]) | std::isnan(tap[i]) ? number : winners[i];
      best[i] = math::max(best[i], tap[i]);
    });
  }
};

// Each element of dx gathers from the windows that cover it, so no atomics are needed.

struct MaxPoolGrad {
  static constexpr bool averages = false;

  /// For one window, in which the element is the tap with this number.
  template <int Width>
  OPTALLY_HOST_DEVICE static void add(Slice<Width> slice, Pack<float, Width>& dx, const Pack<float, Width>& dy,
                                      const Pack<int, Width>& winners, int number) {
    slice.for_each([&](int i) { dx[i] = winners[i] == number ? dx[i] + dy[i] : dx[i]; });
  }
};

struct AveragePoolGrad {
  static constexpr bool averages = true;

  template <int Width>
  OPTALLY_HOST_DEVICE static void add(Slice<Width> slice, Pack<float, Width>& dx, const Pack<float, Width>& dy,
                                      float weight) {
    slice.for_each([&](int i) { dx[i] += weight * dy[i]; });
  }
};

}  // namespace optally::ops::kernels
