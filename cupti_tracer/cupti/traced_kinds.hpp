#pragma once

#include <cupti_activity.h>

#include <array>

namespace optally::tracer {

/// CONCURRENT_KERNEL, because KERNEL would serialise the GPU; DRIVER, because Triton and cuBLAS launch through it.
/// They are enabled in this order, so that no work is traced without its call.
inline constexpr std::array traced_kinds{CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
                                         CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET};

}  // namespace optally::tracer
