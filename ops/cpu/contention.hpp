#pragma once

#include <chrono>
#include <memory>
#include <vector>

namespace optally::ops::cpu {

/// Watches whether the threads that run kernels have to wait for processors, and keeps them from spinning while they
/// do.
///
/// An OpenMP thread spins for milliseconds at a barrier. With a processor each, that makes small kernels several times
/// faster than sleeping would. Without, it spins while the thread that it waits for cannot run, and every kernel can
/// cost a time slice of the scheduler.
class Contention {
 public:
  using Duration = std::chrono::nanoseconds;

  struct Period {
    Duration elapsed{};
    Duration waited{};   ///< How long the most delayed thread was ready to run, and had no processor.
    bool slept = false;  ///< Whether the threads were kept from spinning.

    /// Whether they slept, or one waited for longer than the system's own chores explain.
    bool is_disturbed() const;
    int64_t waited_percent() const { return 100 * waited / elapsed; }
    Period& operator+=(const Period& other);
  };

  /// The threads sleep until the first restart(), since loading a graph gains little from spinning.
  Contention();
  ~Contention();

  /// For the gaps between pieces of work. It mostly returns at once, but on a busy machine can take 60 ms.
  void adapt();

  /// Adapts to what has happened so far, and starts a new period. The first call takes 20 ms or more.
  void restart();

  /// Since the restart, without the time spent in adapt().
  Period period();

 private:
  using Clock = std::chrono::steady_clock;
  class IdleTeam;

  Period end_window();
  void respond_to(const Period& latest);
  bool processors_are_taken();

  Clock::time_point window_start_;
  std::vector<Duration> waits_;  ///< By thread, at the window's start.
  Period period_;
  Clock::time_point next_trial_;
  std::unique_ptr<IdleTeam> idle_team_;
};

}  // namespace optally::ops::cpu
