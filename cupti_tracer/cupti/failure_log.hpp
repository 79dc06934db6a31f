#pragma once

#include <set>
#include <string>

#include "cupti_tracer/capture_file.hpp"
#include "cupti_tracer/cupti/library.hpp"

namespace optally::tracer {

/// Puts the first failure of each CUPTI function into the capture. Any thread may use it.
class FailureLog {
 public:
  /// What a failure does to the capture.
  enum class Effect : uint8_t { none, incomplete, gpu_untraced };

  FailureLog(const Cupti& cupti, CaptureFile& file) : cupti_(cupti), file_(file) {}

  /// Returns whether `result`, which `function` gave, is success.
  bool check(CUptiResult result, const char* function, Effect effect = Effect::none);
  /// Adds a sentence that says why GPU records are missing, unless it is there.
  void note_missing_records(const std::string& sentence);

 private:
  bool is_first(const std::string& key);

  const Cupti& cupti_;
  CaptureFile& file_;
  Mutex mutex_;
  std::set<std::string> seen_;
};

}  // namespace optally::tracer
