#pragma once

#include <functional>

#include "cupti_tracer/cupti/library.hpp"

namespace optally::tracer {

/// Loads copies of libcupti, best first, and calls `start` with each until it does not throw. The best is the one that
/// the program has loaded or is likely to load: a second copy would work against the first.
///
/// A major version above the driver's is never offered, since it can crash where it cannot start. `driver_version` is
/// 0 without a driver, and then any is. Throws with the reasons if none starts, and at once for CuptiInUse.
void start_first_working_cupti(int driver_version, const std::function<void(const Cupti&)>& start);

}  // namespace optally::tracer
