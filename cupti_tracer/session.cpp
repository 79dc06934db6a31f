#include "cupti_tracer/session.hpp"

#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "cupti_tracer/guarded.hpp"
#include "cupti_tracer/identity.hpp"
#include "cupti_tracer/leftovers.hpp"
#include "cupti_tracer/name_pattern.hpp"

namespace optally::tracer {

using namespace capture;

namespace {

/// The time between clock samples and between polls of CUPTI. It starts short, so that a program that is killed at
/// once still has a well-measured clock.
constexpr int64_t first_checkpoint_period = 1'000'000;
constexpr int64_t longest_checkpoint_period = 250'000'000;

void sample_clock(CaptureFile& file) {
  const ClockSample now = read_together(ticks, nanos);
  file.append(ClockBlock{static_cast<uint64_t>(now.first), now.second});
}

}  // namespace

Session::Session(std::optional<Injection> injection, GpuListener& listener)
    : injection_(std::move(injection)), listener_(listener), checkpoint_period_(longest_checkpoint_period) {
  if (may_reopen()) file_.repeat_announcements();
}

NameOptions Session::name_options() const {
  return injection_ ? NameOptions{injection_->range, injection_->pytorch, injection_->paused}
                    : NameOptions{.drop_pytorch_counters = may_reopen(), .in_every_chunk = may_reopen()};
}

const char* Session::capture_path() {
  const std::lock_guard lock(mutex_);
  if (!file_.is_open() || is_on_demand()) return nullptr;
  journal_.flush();
  return file_.path().c_str();
}

bool Session::traces_gpu() const {
  const std::lock_guard lock(mutex_);
  GpuTracer* const gpu = live_gpu();
  return gpu != nullptr && gpu->is_working();
}

void Session::open_injected() {
  if (!injection_ || tried_injected_) return;
  const std::lock_guard lock(mutex_);
  if (tried_injected_) return;
  try {
    start_injected();
  } catch (const std::exception& error) {
    note_missing(Note::Kind::unrecorded, "was not recorded", error.what());
  }
  tried_injected_ = true;
}

void Session::start_injected() {
  started_ = true;
  profiler_on_ = !injection_->profiler_api;
  if (!injection_->label.empty()) file_.announce("label", PropertyBlock{"label", injection_->label});
  if (!is_on_demand()) return open_or_note_failure([this] { return injection_->destination; });
  // First, since `optally capture` must not wait for a process that cannot answer.
  if (!service_.start([this] { return serve(); })) throw std::runtime_error("it cannot start a thread");
  requests_.emplace(injection_->run_folder);
  follow_requests();
}

void Session::open_or_note_failure(const std::function<Destination()>& destination) try {
  const Destination to = destination();
  open(expand_name(to.pattern, getpid()), to);
} catch (const std::exception& error) {
  const auto* const system = dynamic_cast<const std::system_error*>(&error);
  const bool name_taken = system != nullptr && system->code() == std::errc::file_exists;
  note_missing(name_taken ? Note::Kind::name_taken : Note::Kind::unrecorded, "was not recorded", error.what());
}

void Session::note_missing(Note::Kind kind, const char* what, const char* reason) const {
  if (!injection_) return;
  note_missing_process(injection_->run_folder.c_str(), request_, kind, what, reason);
  // On another host, or after `optally record` has ended, nobody gets the note.
  if (access(injection_->run_folder.c_str(), F_OK) != 0 && !is_on_demand()) {
    std::fprintf(stderr, "optally: process %d %s: %s\n", getpid(), what, reason);
  }
}

void Session::driver_starting() {
  if (!injection_) return;
  open_injected();
  const std::lock_guard lock(mutex_);
  if (file_.is_open() || requests_) attach_gpu(true);
}

void Session::init(const char* path) {
  open_injected();
  const std::lock_guard lock(mutex_);
  if (is_on_demand()) {
    if (path != nullptr) throw std::logic_error("under optally record --paused, optally capture names the captures");
    return;
  }
  if (file_.is_open() && path != nullptr) throw std::logic_error("the capture is already open, at " + file_.path());
  if (path != nullptr) remove_stale_leftovers();
  if (!file_.is_open()) open(path != nullptr ? path : "", {.run = random_id(), .launched_at = nanos()});
  // Under `optally record`, CUPTI is attached when the driver initialises and calls InitializeInjection.
  if (!injection_) attach_gpu(false);
}

void Session::start() {
  const std::lock_guard lock(mutex_);
  require_working_file();
  started_ = true;
  update();
}

void Session::stop() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(started_, false)) return;
  update();
  if (GpuTracer* const gpu = live_gpu()) {
    // Another thread may need the lock before it can give the GPU what it is waiting for.
    lock.unlock();
    gpu->wait_for_gpu();
    lock.lock();
  }
  if (!recording_) {
    if (GpuTracer* const gpu = live_gpu()) gpu->flush();
    settle();
  }
  require_working_file();
}

void Session::close() {
  if (injection_) throw std::logic_error("the process runs under optally record, which owns its capture");
  // A capture that could not be written is closed all the same.
  std::exception_ptr failure;
  try {
    stop();
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  started_ = false;
  if (file_.is_open()) end_capture();
  if (failure) std::rethrow_exception(failure);
}

void Session::end_capture() {
  if (GpuTracer* const gpu = live_gpu()) gpu->flush();
  settle();
  update();
  journal_.detach();
  file_.close();
}

void Session::require_working_file() const {
  // A failure of a capture that `optally capture` asked for is not reported to the program.
  if (file_.failed() && !is_on_demand()) throw std::runtime_error(file_.failure());
}

void Session::set_profiler(bool on) {
  if (!injection_ || !injection_->profiler_api) return;
  const std::lock_guard lock(mutex_);
  profiler_on_ = on;
  update();
}

void Session::poll_soon() {
  poll_wanted_ = true;
  service_.wake();
}

// The reader cuts the window to the triggers, so one that closes changes nothing here. CUPTI is switched off at the
// next checkpoint that finds none open.
void Session::count_trigger(int change) {
  if (change < 0) return journal_.triggers().close();
  journal_.triggers().open();
  if (!awaits_trigger_) return;
  const std::lock_guard lock(mutex_);
  guarded([this] { update(); });
}

void Session::finish() {
  const std::lock_guard lock(mutex_);
  if (GpuTracer* const gpu = live_gpu()) gpu->finish();
  settle();
  finished_ = true;
}

void Session::close_at_exit() {
  const std::lock_guard lock(mutex_);
  journal_.flush();
  update();
  file_.close();
}

void Session::open(const std::string& path, const Destination& destination) {
  if (file_.open(path, destination) && injection_) {
    leave_note(injection_->run_folder.c_str(), request_, Note::Kind::created, random_id(), file_.path().c_str());
  }
  noted_failure_ = false;
  journal_.attach(file_, needs_trigger());
  next_checkpoint_ = 0;
  checkpoint_period_ = first_checkpoint_period;
  // Without the thread, the logs write their own chunks.
  if (!is_on_demand() && !has_service_) has_service_ = service_.start([this] { return serve(); });
  file_.append(identify_process());
  sample_clock(file_);
  graph_history_.write(file_);
  if (GpuTracer* const gpu = live_gpu()) gpu->begin_capture();
  update();
}

void Session::attach_gpu(bool in_driver) {
  if (std::exchange(tried_gpu_, true)) return;
  try {
    gpu_ = attach_gpu_tracer(file_, listener_, in_driver);
    update();
  } catch (const std::exception& error) {
    file_.announce(gpu_untraced(error.what()));
  }
}

bool Session::may_record() const {
  if (!file_.is_open() || file_.failed() || !started_ || !profiler_on_ || gpu_deadline_) return false;
  if (!injection_) return true;
  const int64_t now = nanos();
  return injection_->start_at <= now && now < injection_->stop_at;
}

void Session::update(bool disable_idle_cupti) {
  if (file_.failed() && !std::exchange(noted_failure_, true)) {
    note_missing(Note::Kind::unrecorded, "was recorded only in part", file_.failure().c_str());
  }
  const bool allowed = may_record();
  GpuTracer* const gpu = live_gpu();
  // Set before the triggers are read, so that a trigger that opens now is either seen below or takes the lock itself.
  if (needs_trigger() && allowed && (!recording_ || (gpu != nullptr && (!gpu_recording_ || disable_idle_cupti)))) {
    awaits_trigger_ = true;
  }
  const bool triggered = !needs_trigger() || journal_.triggers().any_open();
  const bool wanted = allowed && (triggered || recording_);
  const bool gpu_wanted = gpu != nullptr && allowed && (triggered || (gpu_recording_ && !disable_idle_cupti));

  // CUPTI is enabled before the recording window opens, and disabled after it closes.
  if (gpu_wanted && !gpu_recording_) gpu->set_recording(true);
  if (wanted != std::exchange(recording_, wanted)) {
    if (wanted) sample_clock(file_);
    journal_.set_recording(wanted);
    if (!wanted) sample_clock(file_);
  }
  if (gpu != nullptr && !gpu_wanted && gpu_recording_) gpu->set_recording(false);
  gpu_recording_ = gpu_wanted;
  awaits_trigger_ = allowed && (!recording_ || (gpu != nullptr && !gpu_recording_));
}

void Session::checkpoint() {
  if (recording_) sample_clock(file_);
  if (const uint64_t dropped = dropped_.exchange(0)) file_.append(LossBlock{.dropped_records = dropped});
}

void Session::settle() {
  checkpoint();
  journal_.flush();
  file_.append(WindowBlock{WindowBlock::Change::settled, ticks()});
}

ServiceThread::Pause Session::serve() try {
  journal_.drain();
  const std::lock_guard lock(mutex_);
  if (requests_ && !finished_) follow_requests();
  const int64_t now = nanos();
  const bool due = poll_wanted_.exchange(false) || now >= next_checkpoint_;
  update(due);
  if (due) {
    // The end of the process could cut a write short, and a clean run would read as damaged.
    if (!finished_) {
      checkpoint();
      journal_.checkpoint();
    }
    if (GpuTracer* const gpu = live_gpu()) gpu->poll();
    next_checkpoint_ = now + checkpoint_period_;
    checkpoint_period_ = std::min(4 * checkpoint_period_, longest_checkpoint_period);
  }
  return next_pause();
} catch (const std::exception&) {
  // Out of memory. The next checkpoint tries again.
  return {longest_checkpoint_period};
}

ServiceThread::Pause Session::next_pause() const {
  const int64_t now = nanos();
  int64_t pause = next_checkpoint_ - now;
  if (requests_ && !finished_ && !file_.is_open()) {
    // Without CUPTI to poll, the thread wakes only to see whether the program has other threads left.
    constexpr int64_t idle_period = 1'000'000'000;
    return {gpu_ ? pause : idle_period, &requests_->control().request, request_};
  }
  if (requests_ && !finished_ && !gpu_deadline_) {
    pause = std::min(pause, requests_->control().stop_at - read_clock(CLOCK_MONOTONIC));
  }
  if (injection_) {
    for (const int64_t edge : {injection_->start_at, injection_->stop_at}) {
      if (edge > now) pause = std::min(pause, edge - now);
    }
  }
  return {pause};
}

}  // namespace optally::tracer
