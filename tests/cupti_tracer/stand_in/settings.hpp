#pragma once

// The faults that a test can ask of the stand-ins, through the environment. With none they give an exact trace.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace stand_in {

inline std::string_view text_setting(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? text : "";
}

inline int64_t number_setting(const char* variable, int64_t fallback = 0) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoll(text, nullptr, 10) : fallback;
}

struct Settings {
  /// What cuDriverGetVersion gives. CUPTI 13 cannot start on a driver for CUDA 12.
  int64_t driver_version = number_setting("STAND_IN_DRIVER_VERSION", 13000);
  /// `fail` or `crash`: what cuptiSubscribe of CUPTI 13 does whatever the driver. Release 13.2 overflows the stack.
  std::string_view subscribing_to_13 = text_setting("STAND_IN_SUBSCRIBING_TO_13");
  /// A CUPTI function that always returns CUPTI_ERROR_UNKNOWN.
  std::string_view failing_function = text_setting("STAND_IN_FAILING_FUNCTION");
  /// CUPTI meets a fatal error after this many API calls.
  int64_t fatal_after_calls = number_setting("STAND_IN_FATAL_AFTER_CALLS");
  /// How much faster CUPTI's clock runs than the system's.
  int64_t skew_ppm = number_setting("STAND_IN_SKEW_PPM");
  /// CUPTI's clock is set by this much every so many API calls, forwards and backwards in turn.
  int64_t step_nanos = number_setting("STAND_IN_STEP_NANOS");
};

inline const Settings& settings() {
  static const Settings from_environment;
  return from_environment;
}

/// Ends the program where the real library may crash or hang, so that a test need not be lucky to see it.
[[noreturn]] inline void misuse(const char* what) {
  std::fprintf(stderr, "stand-in for CUPTI: %s\n", what);
  std::abort();
}

}  // namespace stand_in
