#include "ops/cpu/contention.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <thread>
#include <utility>

#include "ops/cpu/backend.hpp"

namespace optally::ops::cpu {
namespace {

using namespace std::chrono_literals;

/// Several of the scheduler's time slices.
constexpr auto shortest_window = 20ms;

/// How long each thread has been in a run queue since it started. Zeros where the kernel does not count that.
std::vector<std::chrono::nanoseconds> run_queue_waits() {
  std::vector<std::chrono::nanoseconds> waits(threads());
#pragma omp parallel for schedule(static, 1)
  for (int64_t thread = 0; thread < std::ssize(waits); ++thread) {
    int64_t running = 0;
    int64_t waiting = 0;
    std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
    waits[thread] = std::chrono::nanoseconds(waiting);
  }
  return waits;
}

void keep_threads_busy(std::chrono::nanoseconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
#pragma omp parallel
  while (std::chrono::steady_clock::now() < end) {
  }
}

bool may_choose_policy() {
  const bool is_chosen = std::getenv("OMP_WAIT_POLICY") != nullptr || std::getenv("GOMP_SPINCOUNT") != nullptr;
  return !is_chosen && threads() > 1 && threads() <= processors();
}

}  // namespace

/// libgomp reads its wait policy once, before main(). But it spins only 100 times while it has more threads than there
/// are processors, as its manual says under GOMP_SPINCOUNT. So this holds the missing ones, asleep.
class Contention::IdleTeam {
 public:
  IdleTeam() { started_.wait(); }
  ~IdleTeam() { dismissed_.count_down(); }

 private:
  void sleep() {
#pragma omp parallel num_threads(size_)
    {
#pragma omp master
      started_.count_down();
      dismissed_.wait();
    }
  }

  int size_ = processors() - threads() + 2;  ///< libgomp does not count a team's leader.
  std::latch started_{1};
  std::latch dismissed_{1};
  std::jthread leader_{[this] { sleep(); }};
};

bool Contention::Period::is_disturbed() const { return slept || (waited > 2ms && waited > elapsed / 10); }

Contention::Period& Contention::Period::operator+=(const Period& other) {
  elapsed += other.elapsed;
  waited += other.waited;
  return *this;
}

Contention::Contention() : waits_(run_queue_waits()) {
  window_start_ = Clock::now();
  if (may_choose_policy()) idle_team_ = std::make_unique<IdleTeam>();
}

Contention::~Contention() = default;

void Contention::adapt() {
  if (Clock::now() < window_start_ + shortest_window) return;
  const Period latest = end_window();
  period_ += latest;
  respond_to(latest);
}

void Contention::restart() {
  respond_to(end_window());
  period_ = {.slept = idle_team_ != nullptr};
}

Contention::Period Contention::period() { return period_ += end_window(); }

void Contention::respond_to(const Period& latest) {
  const bool in_doubt = idle_team_ ? Clock::now() > next_trial_ : latest.is_disturbed();
  if (!in_doubt || !may_choose_policy()) return;
  if (!processors_are_taken()) {
    idle_team_.reset();
  } else if (!idle_team_) {
    idle_team_ = std::make_unique<IdleTeam>();
    period_.slept = true;
  }
  next_trial_ = Clock::now() + 500ms;
}

Contention::Period Contention::end_window() {
  const std::vector<Duration> before = std::exchange(waits_, run_queue_waits());
  const Clock::time_point start = std::exchange(window_start_, Clock::now());
  Period result{.elapsed = window_start_ - start};
  for (size_t i = 0; i < waits_.size(); ++i) result.waited = std::max(result.waited, waits_[i] - before[i]);
  return result;
}

/// Waits alone do not show that: the scheduler may wake a thread on the processor of the one that woke it, though
/// others are idle. It spreads threads that stay busy.
bool Contention::processors_are_taken() {
  for (int attempt = 0; attempt < 3; ++attempt) {
    keep_threads_busy(shortest_window);
    if (!end_window().is_disturbed()) return false;
  }
  return true;
}

}  // namespace optally::ops::cpu
