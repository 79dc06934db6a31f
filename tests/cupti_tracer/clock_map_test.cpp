// Made-up clocks, so that the true time of every call is known and nothing depends on the machine's load.

#include "cupti_tracer/cupti/clock_map.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <functional>
#include <random>

using optally::tracer::ClockMap;
using optally::tracer::Interval;

namespace {

constexpr int64_t millisecond = 1'000'000;
constexpr int64_t second = 1000 * millisecond;
constexpr int64_t host_epoch = 1'800'000'000 * second;
constexpr int64_t call_nanos = 4000;

/// CUPTI's reading, so many nanoseconds into the run.
using Clock = std::function<int64_t(int64_t)>;

Clock skewed(int64_t ppm) {
  return [=](int64_t time) { return 100'000 * second + time + time * ppm / 1'000'000; };
}

Clock stepping(const Clock& clock, int64_t at, int64_t step) {
  return [=](int64_t time) { return clock(time) + (time >= at ? step : 0); };
}

class Run {
 public:
  /// Samples are off by up to 30 ns either way.
  Run(Clock clock, int64_t sample_period) : clock_(std::move(clock)) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
    for (int64_t time = 0; time <= length + sample_period; time += sample_period) {
      const int64_t noise = static_cast<int64_t>(random() % 61) - 30;
      steps += map_.add({.first = host_epoch + time + noise, .second = clock_(time), .gap = 60}) ? 1 : 0;
    }
  }

  Interval convert(int64_t start, int64_t end, int64_t earliest_end) const {
    const Interval host = map_.to_host(clock_(start), clock_(end), host_epoch + earliest_end);
    return {host.start - host_epoch, host.end - host_epoch};
  }

  /// Of a call every 15 us, how many are placed more than 1 us from the truth.
  int misplaced_calls() const {
    int misplaced = 0;
    int64_t last_end = 0;
    for (int64_t start = 1000; start < length; start += 15'000) {
      const Interval found = convert(start, start + call_nanos, last_end);
      last_end = found.end;
      if (std::abs(found.start - start) > 1000 || std::abs(found.end - start - call_nanos) > 1000) ++misplaced;
    }
    return misplaced;
  }

  static constexpr int64_t length = 3 * second;
  int steps = 0;

 private:
  const Clock clock_;
  ClockMap map_;
};

}  // namespace

TEST_CASE("clocks of one rate keep durations exact, despite noise in the samples and a step") {
  const Run run(stepping(skewed(0), 1100 * millisecond, -second), 30 * millisecond);
  for (const int64_t start : {10 * millisecond, 1200 * millisecond}) {
    const Interval found = run.convert(start, start + 987'654'321, start + 900 * millisecond);
    CHECK(found.end - found.start == 987'654'321);
  }
}

TEST_CASE("drift is interpolated, and is no step") {
  const int64_t ppm = GENERATE(100, 74'000, -74'000);
  const Run run(skewed(ppm), 250 * millisecond);
  CHECK(run.misplaced_calls() == 0);
  CHECK(run.steps == 0);
}

TEST_CASE("a step misplaces at most the call that it falls in") {
  const int64_t ppm = GENERATE(0, 74'000);
  const int64_t size = GENERATE(millisecond, 128 * millisecond, 3600 * second);
  const int64_t sign = GENERATE(1, -1);
  const int64_t period = GENERATE(30 * millisecond, 250 * millisecond);
  CAPTURE(ppm, size, sign, period);
  const Run run(stepping(stepping(skewed(ppm), 1'111'111'111, sign * size), 2'222'222'222, -sign * size), period);
  CHECK(run.steps == 2);
  CHECK(run.misplaced_calls() <= 2);
}

TEST_CASE("a long call keeps its length across a step") {
  const int64_t step = GENERATE(2 * second, -2 * second, -100 * millisecond);
  const Run run(stepping(skewed(74'000), 1600 * millisecond, step), 250 * millisecond);
  const Interval found = run.convert(second, 2 * second + 1000, 2 * second);
  CHECK(std::abs(found.start - second) < 1000);
  CHECK(std::abs(found.end - 2 * second) < 2000);
}

TEST_CASE("a change of rate disturbs only the calls between two samples") {
  constexpr int64_t change = 1'010'000'000;
  constexpr int64_t period = 30 * millisecond;
  const Run run([](int64_t time) { return skewed(0)(time) + std::max<int64_t>(time - change, 0) * 74 / 1000; }, period);
  CHECK(run.steps <= 1);
  CHECK(run.misplaced_calls() <= period / 15'000 + 1);
}
