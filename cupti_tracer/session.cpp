#include "cupti_tracer/session.hpp"

#include <unistd.h>

#include <cstdio>

#include "cupti_tracer/guarded.hpp"
#include "cupti_tracer/identity.hpp"
#include "cupti_tracer/name_pattern.hpp"

namespace optally::tracer {

using namespace capture;

namespace {

/// The longest time between clock samples and between polls of CUPTI. It starts shorter, so that a program that is
/// killed at once still has a well-measured clock.
constexpr int64_t longest_checkpoint_period = 250'000'000;

void sample_clock(CaptureFile& file) {
  const Readings now = read_together(ticks, nanos);
  file.append(ClockBlock{static_cast<uint64_t>(now.first), now.second});
}

}  // namespace

Session::Session(std::optional<Injection> injection, GpuListener& listener)
    : injection_(std::move(injection)), listener_(listener) {}

const char* Session::capture_path() const {
  const std::lock_guard lock(mutex_);
  return file_ ? file_->path().c_str() : nullptr;
}

bool Session::traces_gpu() const {
  const std::lock_guard lock(mutex_);
  GpuTracer* const gpu = live_gpu();
  return gpu != nullptr && gpu->is_working();
}

void Session::open_injected() {
  if (!injection_) return;
  std::call_once(tried_injected_, [this] {
    const std::lock_guard lock(mutex_);
    guarded([this] { start_injected(); });
  });
}

void Session::start_injected() {
  try {
    open(expand_name(injection_->output, getpid()), injection_->run, injection_->replace);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "optally: process %d is not recorded: %s\n", getpid(), error.what());
    return;
  }
  if (!injection_->label.empty()) file_->append(PropertyBlock{"label", injection_->label});
  started_ = true;
  profiler_on_ = !injection_->profiler_api;
  update();
}

void Session::driver_starting() {
  if (!injection_) return;
  open_injected();
  const std::lock_guard lock(mutex_);
  if (file_) attach_gpu(true);
}

void Session::init(const char* path) {
  open_injected();
  const std::lock_guard lock(mutex_);
  if (file_ && path != nullptr) throw std::logic_error("the capture is already open, at " + file_->path());
  if (!file_) open(path != nullptr ? path : "", random_id(), false);
  // Under `optally record` the driver calls us when the time comes.
  if (!injection_) attach_gpu(false);
}

void Session::start() {
  const std::lock_guard lock(mutex_);
  if (file_->failed()) file_->throw_failure();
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
  if (file_->failed()) file_->throw_failure();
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

void Session::count_trigger(int change) {
  const std::lock_guard lock(mutex_);
  open_triggers_ += change;
  update();
}

void Session::finish() {
  const std::lock_guard lock(mutex_);
  if (GpuTracer* const gpu = live_gpu()) gpu->finish();
  if (file_) settle();
  finished_ = true;
}

void Session::abandon() {
  if (file_) file_->close();
}

void Session::announce(BlockType type, const std::string& key, std::string payload) {
  open_injected();
  const std::lock_guard lock(mutex_);
  if (file_) {
    file_->append(type, payload);
  } else {
    announcements_[{type, key}] = std::move(payload);
  }
}

void Session::open(const std::string& path, uint64_t run, bool replace) {
  auto file = std::make_unique<CaptureFile>(path, run, replace);
  file->append(identify_process());
  sample_clock(*file);
  journal_.attach(*file);
  file_ = std::move(file);
  for (const auto& [key, payload] : std::exchange(announcements_, {})) file_->append(key.first, payload);
  service_.start([this] { return serve(); });
}

void Session::attach_gpu(bool in_driver) {
  if (std::exchange(tried_gpu_, true)) return;
  try {
    gpu_ = attach_gpu_tracer(*file_, listener_, in_driver);
    if (recording_) gpu_->set_recording(true);
  } catch (const std::exception& error) {
    file_->append(gpu_untraced(error.what()));
  }
}

void Session::update() {
  if (!file_) return;
  bool wanted = started_ && profiler_on_ && !file_->failed();
  if (injection_) {
    const int64_t now = nanos();
    wanted = wanted && injection_->start_at <= now && now < injection_->stop_at &&
             (injection_->range.empty() || open_triggers_ > 0);
  }
  if (wanted == std::exchange(recording_, wanted)) return;
  // CUPTI is on for longer than the window on both sides.
  GpuTracer* const gpu = live_gpu();
  if (wanted) {
    if (gpu != nullptr) gpu->set_recording(true);
    sample_clock(*file_);
    journal_.set_recording(true);
  } else {
    journal_.set_recording(false);
    sample_clock(*file_);
    if (gpu != nullptr) gpu->set_recording(false);
  }
}

void Session::checkpoint() {
  if (recording_) sample_clock(*file_);
  if (const uint64_t dropped = dropped_.exchange(0)) file_->append(LossBlock{.dropped_records = dropped});
}

void Session::settle() {
  checkpoint();
  journal_.flush();
  file_->append(WindowBlock{WindowBlock::Change::settled, ticks()});
}

std::chrono::nanoseconds Session::serve() try {
  journal_.drain();
  const std::lock_guard lock(mutex_);
  const int64_t now = nanos();
  update();
  if (poll_wanted_.exchange(false) || now >= next_checkpoint_) {
    // The end of the process could cut a write short, and a clean run would read as damaged.
    if (!finished_) checkpoint();
    if (GpuTracer* const gpu = live_gpu()) gpu->poll();
    next_checkpoint_ = now + checkpoint_period_;
    checkpoint_period_ = std::min(4 * checkpoint_period_, longest_checkpoint_period);
  }
  int64_t due = next_checkpoint_;
  if (injection_) {
    for (const int64_t edge : {injection_->start_at, injection_->stop_at}) due = edge > now ? std::min(due, edge) : due;
  }
  return std::chrono::nanoseconds(due - nanos());
} catch (const std::exception&) {
  // Out of memory. It may pass.
  return std::chrono::nanoseconds(longest_checkpoint_period);
}

}  // namespace optally::tracer
