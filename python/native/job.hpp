// Long work runs on a thread of its own, while Python's thread shows its progress and watches for Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "report/core/options.hpp"

namespace optally::python {

/// Unwinds work that nobody waits for any more.
struct Cancelled : std::exception {};

/// What the threads that do the work share with Python's. They never take the GIL.
class Job {
 public:
  /// Both throw Cancelled after cancel().
  void check() const;
  void set_progress(std::string_view name, double share);

  void warn(std::string_view text);
  void cancel() { cancelled_ = true; }

  /// `options`, with its progress and warnings coming here.
  report::Options watch(report::Options options);

  /// The rest need the GIL. This one throws what a signal handler raises, such as KeyboardInterrupt.
  void poll();
  void hide_progress();
  void issue_warnings();

  static constexpr std::chrono::milliseconds poll_period{50};

 private:
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::string name_;
  double share_ = 0;
  std::vector<std::string> warnings_;

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool shown_ = false;
};

/// Runs `work` with the GIL released. Python ends a daemon thread that wants it back during the interpreter's exit by
/// unwinding its stack, which would abort the process. Such a thread waits here for the exit instead.
void without_gil(const std::function<void()>& work);
/// The reverse, for the main thread, which may or may not hold it.
void with_gil(const std::function<void()>& work);

/// Called with the GIL, which it releases until `work` has ended. It throws what `work` throws.
void run_job(const std::function<void(Job&)>& work);

}  // namespace optally::python
