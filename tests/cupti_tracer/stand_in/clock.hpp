#pragma once

#include <atomic>

#include "tests/cupti_tracer/stand_in/settings.hpp"
#include "tests/cupti_tracer/stand_in/tool.hpp"

namespace stand_in {

/// CUPTI's clock, which can drift from the system's, be set, or be replaced by a client's.
class Clock {
 public:
  /// The timestamp of a moment that now() gave, or will.
  uint64_t stamp(uint64_t moment) const {
    if (const CUpti_TimestampCallbackFunc replacement = replacement_) return replacement() + (moment - now());
    const auto elapsed = static_cast<int64_t>(moment - origin_);
    return moment + elapsed * settings().skew_ppm / 1'000'000 + set_by_;
  }

  /// Steps go by calls and not by time, so that a stalled machine does not change which records they fall between.
  void count_call() {
    constexpr int calls_between_steps = 20'011;
    if (++calls_ % calls_between_steps == 0) set_by_ = set_by_ == 0 ? settings().step_nanos : 0;
  }

  void replace(CUpti_TimestampCallbackFunc callback) { replacement_ = callback; }

 private:
  const uint64_t origin_ = now();
  int64_t calls_ = 0;
  std::atomic<int64_t> set_by_ = 0;
  std::atomic<CUpti_TimestampCallbackFunc> replacement_ = nullptr;
};

}  // namespace stand_in
