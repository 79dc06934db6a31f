#pragma once

#include <atomic>
#include <optional>

#include "cupti_tracer/gpu_tracer.hpp"
#include "cupti_tracer/graph_history.hpp"
#include "cupti_tracer/injection.hpp"
#include "cupti_tracer/requests.hpp"
#include "cupti_tracer/service_thread.hpp"
#include "cupti_tracer/started_ranges.hpp"

namespace optally::tracer {

/// The process's capture, and whether it is recording. It is never destroyed: threads use it until the process ends.
class Session final : public LogOwner {
 public:
  /// With an injection, the capture opens and recording starts by themselves.
  Session(std::optional<Injection> injection, GpuListener& listener);

  /// Whether close() may be followed by another capture. A forked child keeps it.
  static inline constinit std::atomic<bool> allows_reopening = false;

  Journal& journal() { return journal_; }
  StartedRanges& started_ranges() { return started_ranges_; }
  /// Null if the process has only one capture.
  GraphHistory* graph_history() { return may_reopen() ? &graph_history_ : nullptr; }
  const std::optional<Injection>& injection() const { return injection_; }
  /// Flushes to the capture and returns its path. Null if none is open, or if captures are taken on demand.
  const char* capture_path();
  bool traces_gpu() const;

  /// Does what `optally record` asked for, if anything. A failure is passed on to it, once. After that it takes no
  /// lock, so CUPTI's callbacks may call it.
  void open_injected();
  /// The driver is initialising in a program under `optally record`.
  void driver_starting();

  /// For the public API. They throw on failure, and start() needs init() first.
  void init(const char* path);
  void start();
  void stop();
  void close();

  void set_profiler(bool on);
  /// Has the service thread poll CUPTI now. It does not take mutex_.
  void poll_soon();
  /// Writes everything out as the process exits, while CUPTI is still there. Ranges that come later are still recorded.
  void finish();
  /// Writes those later ranges and closes the capture, as the last thing that the process does.
  void close_at_exit();
  /// Lets go of the parent's file in a forked child. It takes no lock.
  void abandon() { file_.close_inherited(); }

  /// As CaptureFile::announce().
  template <class Block>
  void announce(const std::string& key, Block block) {
    open_injected();
    file_.announce(key, std::move(block));
  }

  /// As CaptureFile's. The calling thread must have its log, so that any injected capture is open.
  void name_thread(uint32_t tid, std::string name) { file_.name_thread(tid, std::move(name)); }
  void name_thread_by_default(uint32_t tid, std::string name) { file_.name_thread_by_default(tid, std::move(name)); }

  NameOptions name_options() const override;
  void count_trigger(int change) override;
  void count_dropped(uint64_t records) override { dropped_ += records; }

 private:
  bool is_on_demand() const { return injection_ && injection_->paused; }
  bool may_reopen() const { return injection_ ? injection_->paused : allows_reopening.load(); }
  bool needs_trigger() const { return injection_ && !injection_->range.empty(); }
  ServiceThread::Pause serve();

  /// These need mutex_ held.
  /// Null once the process is exiting, when CUPTI and the driver may be gone.
  GpuTracer* live_gpu() const { return finished_ ? nullptr : gpu_.get(); }
  void start_injected();
  void open_or_note_failure(const std::function<Destination()>& destination);
  void open(const std::string& path, const Destination& destination);
  void note_missing(Note::Kind kind, const char* what, const char* reason) const;
  void require_working_file() const;
  void attach_gpu(bool in_driver);
  bool may_record() const;
  /// With `disable_idle_cupti`, CUPTI is switched off unless a trigger is open.
  void update(bool disable_idle_cupti = false);
  void checkpoint();
  void settle();
  void end_capture();
  ServiceThread::Pause next_pause() const;
  /// In on_demand.cpp.
  void follow_requests();
  void begin_request(uint32_t request);
  void end_request();

  const std::optional<Injection> injection_;
  GpuListener& listener_;
  ServiceThread service_;
  CaptureFile file_;
  Journal journal_{[this] { service_.wake(); }};
  StartedRanges started_ranges_{journal_, *this};
  GraphHistory graph_history_;
  std::atomic<uint64_t> dropped_ = 0;
  std::atomic<bool> poll_wanted_ = false;
  std::atomic<bool> tried_injected_ = false;
  /// Whether the next trigger has something to switch on. If not, it takes no lock.
  std::atomic<bool> awaits_trigger_ = false;

  /// CUPTI is called with this held, so its buffer callbacks must not take it.
  mutable Mutex mutex_;
  std::unique_ptr<GpuTracer> gpu_;
  bool has_service_ = false;
  bool tried_gpu_ = false;
  bool noted_failure_ = false;
  bool finished_ = false;

  /// It records while both are true, and within the injection's --delay and --duration.
  bool started_ = false;
  bool profiler_on_ = true;

  bool recording_ = false;
  bool gpu_recording_ = false;

  std::optional<Requests> requests_;
  /// The number of the last request seen.
  uint32_t request_ = whole_run;
  /// Once its window has closed: until when to wait for the GPU, by CLOCK_MONOTONIC.
  std::optional<int64_t> gpu_deadline_;

  int64_t next_checkpoint_ = 0;
  int64_t checkpoint_period_ = 0;
};

}  // namespace optally::tracer
