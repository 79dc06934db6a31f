#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "cupti_tracer/gpu_tracer.hpp"
#include "cupti_tracer/injection.hpp"
#include "cupti_tracer/service_thread.hpp"
#include "cupti_tracer/started_ranges.hpp"

namespace optally::tracer {

/// The process's capture, and whether it is recording. It is never destroyed: threads use it until the process ends.
class Session final : public Gate {
 public:
  /// With an injection, the capture opens and recording starts by themselves.
  Session(std::optional<Injection> injection, GpuListener& listener);

  Journal& journal() { return journal_; }
  StartedRanges& started_ranges() { return started_ranges_; }
  const std::optional<Injection>& injection() const { return injection_; }
  /// Null until the capture is open.
  const char* capture_path() const;
  bool traces_gpu() const;

  /// Opens the capture that `optally record` asked for, if any. A failure is printed, once. After that it takes no
  /// lock, so CUPTI's callbacks may call it.
  void open_injected();
  /// The driver is initialising in a program under `optally record`.
  void driver_starting();

  /// For the public API. They throw on failure, and start() needs init() first.
  void init(const char* path);
  void start();
  void stop();

  void set_profiler(bool on);
  /// Has the service thread poll CUPTI now. It does not take mutex_.
  void poll_soon();
  /// Writes everything out as the process exits. Ranges that come later are still recorded.
  void finish();
  /// Lets go of the parent's file in a forked child. It takes no lock.
  void abandon();

  /// Writes a block now, or when the capture opens. Until then, one replaces an earlier one with the same key.
  template <class Block>
  void announce(const std::string& key, Block block) {
    announce(Block::type, key, capture::encode(block));
  }

  Naming naming() const override { return injection_ ? Naming{injection_->range, injection_->pytorch} : Naming{}; }
  void count_trigger(int change) override;
  void count_dropped(uint64_t records) override { dropped_ += records; }

 private:
  void announce(capture::BlockType type, const std::string& key, std::string payload);
  std::chrono::nanoseconds serve();

  /// These need mutex_ held.
  /// Null once the process is exiting, when CUPTI and the driver may be gone.
  GpuTracer* live_gpu() const { return finished_ ? nullptr : gpu_.get(); }
  void start_injected();
  void open(const std::string& path, uint64_t run, bool replace);
  void attach_gpu(bool in_driver);
  void update();
  void checkpoint();
  void settle();

  const std::optional<Injection> injection_;
  GpuListener& listener_;
  ServiceThread service_;
  Journal journal_{[this] { service_.wake(); }};
  StartedRanges started_ranges_{journal_, *this};
  std::atomic<uint64_t> dropped_ = 0;
  std::atomic<bool> poll_wanted_ = false;

  std::once_flag tried_injected_;

  /// CUPTI is called with this held, so its buffer callbacks must not take it.
  mutable std::mutex mutex_;
  std::unique_ptr<CaptureFile> file_;
  std::unique_ptr<GpuTracer> gpu_;
  std::map<std::pair<capture::BlockType, std::string>, std::string> announcements_;
  bool tried_gpu_ = false;
  bool finished_ = false;

  /// Recording needs all of these, and the injection's times.
  bool started_ = false;
  bool profiler_on_ = true;
  int open_triggers_ = 0;
  bool recording_ = false;

  int64_t next_checkpoint_ = 0;
  int64_t checkpoint_period_ = 1'000'000;
};

}  // namespace optally::tracer
