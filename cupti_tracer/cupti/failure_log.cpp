#include "cupti_tracer/cupti/failure_log.hpp"

#include "cupti_tracer/gpu_tracer.hpp"

namespace optally::tracer {

bool FailureLog::check(CUptiResult result, const char* function, Effect effect) {
  if (result == CUPTI_SUCCESS) return true;
  if (!is_first(function)) return false;
  const std::string failure = cupti_.describe_failure(result, function);
  if (effect == Effect::gpu_untraced) {
    file_.announce(gpu_untraced(failure));
  } else {
    file_.announce(capture::LossBlock{.note = failure + ".", .incomplete = effect == Effect::incomplete});
  }
  return false;
}

void FailureLog::note_missing_records(const std::string& sentence) {
  if (is_first(sentence)) file_.announce(capture::LossBlock{.note = sentence, .incomplete = true});
}

bool FailureLog::is_first(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return seen_.insert(key).second;
}

}  // namespace optally::tracer
