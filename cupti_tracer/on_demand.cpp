// The part of Session that writes a capture each time that `optally capture` asks for one.

#include "cupti_tracer/session.hpp"

namespace optally::tracer {

void Session::follow_requests() {
  const uint32_t request = requests_->control().request;
  if (file_.is_open()) {
    const int64_t now = read_clock(CLOCK_MONOTONIC);
    const bool superseded = request != request_;
    if (!gpu_deadline_ && (superseded || now >= requests_->control().stop_at)) {
      gpu_deadline_ = now + gpu_patience_nanos;
      update();
      next_checkpoint_ = 0;
    }
    if (!gpu_deadline_) return;
    // Checkpoints poll until the window's work is delivered. Synchronising would hold up the program's threads.
    GpuTracer* const gpu = live_gpu();
    if (gpu != nullptr && gpu->has_records_out() && now < *gpu_deadline_ && !superseded) return;
    end_request();
  }
  if (request != request_) begin_request(request);
}

void Session::begin_request(uint32_t request) {
  request_ = request;
  const int64_t stop_at = requests_->control().stop_at;
  const int64_t now = read_clock(CLOCK_MONOTONIC);
  if (stop_at == 0 || now - stop_at > answer_patience_nanos) return;
  if (now < stop_at) {
    dropped_ = 0;
    open_or_note_failure([this] { return requests_->destination(); });
  } else if (tried_injected_) {
    // A process that only starts now has missed nothing.
    note_missing(Note::Kind::unrecorded, "was not recorded", "it did not get to run during the window");
  }
  if (!file_.is_open()) requests_->answer(request_);
}

void Session::end_request() {
  end_capture();
  gpu_deadline_.reset();
  requests_->answer(request_);
}

}  // namespace optally::tracer
