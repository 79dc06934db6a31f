#include <catch2/catch_test_macros.hpp>

#include <fstream>
#include <random>

#include "trace/normalise/spill_sorter.hpp"

using namespace optally::trace;

namespace {

/// The pages of files, shared memory included, that the process has mapped now.
size_t mapped_megabytes() {
  std::ifstream status("/proc/self/status");
  size_t total = 0;
  for (std::string word; status >> word;) {
    size_t kilobytes = 0;
    if ((word == "RssFile:" || word == "RssShmem:") && status >> kilobytes) total += kilobytes;
  }
  return total >> 10;
}

}  // namespace

TEST_CASE("a spilled vector keeps its values and its changes, with few of them in memory") {
  using Page = std::array<uint64_t, 500>;
  constexpr uint64_t pages = 40'000;
  const size_t before = mapped_megabytes();
  SpillStore store(1 << 20);
  SpillVector<Page> values(store);
  for (uint64_t page = 0; page < pages; ++page) values.push_back({page});
  for (Page& page : values) page.back() = 3 * page.front();
  uint64_t wrong = 0;
  for (uint64_t page = pages; page-- > 0;) wrong += values[page].front() != page || values[page].back() != 3 * page;
  CHECK(wrong == 0);
  // It has 160 MB.
  CHECK(mapped_megabytes() < before + 80);
}

TEST_CASE("the sorter orders values as a stable sort does") {
  struct Item {
    uint32_t key;
    uint32_t place;

    bool operator==(const Item&) const = default;
  };
  const auto by_key = [](const Item& a, const Item& b) { return a.key < b.key; };
  for (uint32_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    SpillStore store(0);
    SpillSorter<Item, decltype(by_key)> sorter(store, by_key, 1 + random() % 3000);
    std::vector<Item> expected;
    const uint32_t spread = 1 << seed % 12;
    for (uint32_t place = 0; place < seed * 600; ++place) {
      // With odd seeds they are nearly sorted, as traces are.
      expected.push_back({static_cast<uint32_t>(random() % spread) + seed % 2 * place / 4, place});
      sorter.add(expected.back());
    }
    std::ranges::stable_sort(expected, by_key);
    CHECK(std::ranges::equal(sorter.to_vector(), expected));
  }
}
