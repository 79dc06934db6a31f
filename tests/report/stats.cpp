#include "report/core/stats.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using optally::report::Nanos;
using optally::report::Stats;

TEST_CASE("a distribution matches NumPy's") {
  Stats stats;
  for (const Nanos value : {700, 100, 300, 10'000, 200, 400}) stats.add(value);
  stats.add_untimed();
  const auto result = stats.distribution().value();
  CHECK(stats.calls() == 7);
  CHECK(result.min == 100);
  CHECK(result.max == 10'000);
  CHECK(result.mean == 1950);
  CHECK(result.median == 350);
  CHECK(result.p95 == 7675);
  CHECK(result.deviation == 3949);
  CHECK_FALSE(Stats().distribution());
}

TEST_CASE("the deviation of long, steady durations is not lost to rounding") {
  Stats stats;
  for (int index = 0; index < 20'000; ++index) stats.add(3'600'000'000'000 + (index % 2 == 0 ? 5 : -5));
  CHECK(stats.distribution()->deviation == 5);
}

TEST_CASE("quantiles are exact up to 10,000 samples and within 1% beyond, however the samples are merged") {
  const int count = GENERATE(1, 2, 10'000, 10'001, 45'001);
  const int parts = GENERATE(1, 2, 7);
  CAPTURE(count, parts);
  std::mt19937_64 random(count);
  std::vector<Nanos> values(count);
  std::vector<Stats> pieces(parts);
  for (Nanos& value : values) {
    value = static_cast<Nanos>(std::exp(std::uniform_real_distribution(0.0, 25.0)(random)));
    pieces[random() % parts].add(value);
  }
  Stats stats;
  for (const Stats& piece : pieces) stats.merge(piece);
  std::ranges::sort(values);

  const auto result = stats.distribution().value();
  CHECK(stats.total() == std::accumulate(values.begin(), values.end(), Nanos{0}));
  CHECK(result.min == values.front());
  CHECK(result.max == values.back());
  CHECK(result.exact == (count <= 10'000));
  for (const auto& [share, actual] : {std::pair(0.5, result.median), std::pair(0.95, result.p95)}) {
    const double position = share * (count - 1);
    const double expected =
        std::lerp(values[std::floor(position)], values[std::ceil(position)], std::fmod(position, 1));
    CHECK(std::abs(actual - expected) <= (result.exact ? 0.51 : expected / 100));
  }
}

TEST_CASE("a sketch counts one duration hundreds of thousands of times") {
  Stats stats;
  for (int index = 0; index < 200'000; ++index) stats.add(10);
  for (int index = 0; index < 60'000; ++index) stats.add(20);
  CHECK(stats.distribution()->median == 10);
  Stats more;
  for (int index = 0; index < 140'002; ++index) more.add(20);
  stats.merge(more);
  CHECK(stats.distribution()->median == 20);
}
