#include <catch2/catch_test_macros.hpp>

#include <random>

#include "trace/open_totals.hpp"

namespace {

struct Count {
  uint64_t value = 0;

  void add(const Count& other) { value += other.value; }
};

}  // namespace

TEST_CASE("a range's total is what was added while it was open, in whatever order ranges end") {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    optally::trace::OpenTotals<Count> totals;
    totals.set_thread_count(1);
    // Each open range's slot and total, in the order in which they began.
    std::vector<std::pair<uint32_t, uint64_t>> open;
    for (uint32_t step = 0; step < 3000; ++step) {
      // The number of open ranges rises and falls in turn.
      if (open.empty() || random() % 10 < (step / (10 + 20 * seed) % 2 == 0 ? 7 : 3)) {
        totals.begin(0, step);
        open.emplace_back(step, 0);
      } else {
        const std::array<size_t, 3> places{0, open.size() - 1, random() % open.size()};
        const auto ending = open.begin() + places[seed % 2 == 0 ? random() % 3 : seed % 3];
        REQUIRE(totals.end(0, ending->first).value == ending->second);
        open.erase(ending);
      }
      if (open.empty()) continue;
      REQUIRE(totals.innermost(0) == open.back().first);
      const size_t owner = random() % 8 == 0 ? random() % open.size() : open.size() - 1;
      totals.own(0, open[owner].first).value += step;
      for (size_t outer = 0; outer <= owner; ++outer) open[outer].second += step;
    }
  }
}
