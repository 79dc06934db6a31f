#include "cupti_tracer/cupti/buffer_pool.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <thread>
#include <utility>

using optally::tracer::BufferPool;

TEST_CASE("a buffer lasts well under a second for kernels of up to 20 ms") {
  constexpr int64_t bytes_per_launch = 216 + 40;
  for (const int64_t nanos_per_launch : {2'000, 50'000, 1'000'000, 20'000'000}) {
    for (size_t size : {BufferPool::smallest, BufferPool::largest}) {
      const auto lifetime = [&] { return static_cast<int64_t>(size) / bytes_per_launch * nanos_per_launch; };
      for (int request = 0; request < 5; ++request) size = BufferPool::next_size(size, lifetime());
      CHECK(lifetime() < 750'000'000);
      CHECK((size == BufferPool::largest || lifetime() > 100'000'000));
    }
  }
}

TEST_CASE("a buffer comes back zeroed, and another tool's is left alone") {
  BufferPool pool(SIZE_MAX, [] {});
  const auto first = pool.lend();
  std::ranges::fill(first, 0xff);
  pool.take_back(first.data(), first.size());
  const auto second = pool.lend();
  CHECK(second.data() == first.data());
  CHECK(std::ranges::count(second, 0) == std::ssize(second));

  uint8_t foreign = 1;
  pool.take_back(&foreign, 1);
  CHECK(foreign == 1);
}

TEST_CASE("an abandoned buffer is left as it is, and counts against no limit") {
  BufferPool pool(BufferPool::largest, [] {});
  const auto abandoned = pool.lend();
  abandoned[0] = 1;
  pool.abandon(abandoned.data(), abandoned.size());
  CHECK_FALSE(pool.has_records_out(pool.loans()));
  CHECK(pool.lend().data() != abandoned.data());
  CHECK(abandoned[0] == 1);
}

TEST_CASE("buffers grow with the requests of all threads together") {
  BufferPool pool(SIZE_MAX, [] {});
  size_t largest_offer = 0;
  for (int request = 0; request < 100; ++request) {
    std::jthread([&] { largest_offer = std::max(largest_offer, pool.lend().size()); }).join();
  }
  CHECK(largest_offer > BufferPool::smallest);
}

TEST_CASE("only an early buffer with a record in it counts as out") {
  BufferPool pool(SIZE_MAX, [] {});
  const auto early = pool.lend();
  const uint64_t loans = pool.loans();
  pool.lend()[0] = 1;
  CHECK_FALSE(pool.has_records_out(loans));
  early[0] = 1;
  CHECK(pool.has_records_out(loans));
  pool.take_back(early.data(), early.size());
  CHECK_FALSE(pool.has_records_out(loans));
}

TEST_CASE("where a buffer cannot be refused, its thread waits at the limit for another to come back") {
  std::vector<std::span<uint8_t>> out;
  std::function<void()> poll = [] {};
  BufferPool pool(4 * BufferPool::largest, [&] { poll(); }, BufferPool::AtLimit::wait);
  poll = [&] {
    for (const auto buffer : std::exchange(out, {})) pool.take_back(buffer.data(), buffer.size());
  };
  for (int request = 0; request < 100; ++request) {
    const auto buffer = pool.lend();
    REQUIRE_FALSE(buffer.empty());
    out.push_back(buffer);
    size_t bytes = 0;
    for (const auto lent : out) bytes += lent.size();
    REQUIRE(bytes <= 4 * BufferPool::largest);
  }

  BufferPool stuck(0, [] {}, BufferPool::AtLimit::wait);
  CHECK_FALSE(stuck.lend().empty());
}

TEST_CASE("buffers that pile up ask for a poll, and stop at the limit until one comes back") {
  constexpr size_t limit = 2 * BufferPool::pile_bytes + BufferPool::largest;
  int piles = 0;
  BufferPool pool(limit, [&] { ++piles; });
  std::vector<std::span<uint8_t>> out;
  size_t bytes = 0;
  for (auto buffer = pool.lend(); !buffer.empty(); buffer = pool.lend()) bytes += out.emplace_back(buffer).size();
  CHECK(bytes <= limit);
  CHECK(bytes > limit - BufferPool::largest);
  CHECK(piles == 2);
  for (const auto buffer : out) pool.take_back(buffer.data(), buffer.size());
  CHECK_FALSE(pool.lend().empty());
}
