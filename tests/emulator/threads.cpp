#include "tests/emulator/threads.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <numeric>
#include <random>
#include <vector>

namespace optally::test::emulator {

Coordinates running;

namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;
constexpr size_t stack_bytes = 128 << 10;

const char* running_kernel = nullptr;

[[noreturn]] void fault(std::string_view what) {
  const auto text = [](uint3 index) { return fmt::format("({}, {}, {})", index.x, index.y, index.z); };
  fmt::print(stderr, "emulated device: {}, in thread {} of block {} of {}\n", what, text(running.thread),
             text(running.block), running_kernel);
  std::abort();
}

uint3 index_in(dim3 size, uint64_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

std::vector<unsigned> shuffled(size_t count) {
  static std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

/// Runs the blocks of one launch, one after the other.
class Scheduler {
 public:
  Scheduler(dim3 block_size, const std::function<void()>& body)
      : body_(body), threads_(block_size.x * block_size.y * block_size.z) {
    const size_t warps = (threads_.size() + warp_size - 1) / warp_size;
    at_shuffle_.resize(warps);
    for (const unsigned warp : shuffled(warps)) {
      for (const unsigned lane : shuffled(warp_size)) {
        if (warp * warp_size + lane < threads_.size()) order_.push_back(warp * warp_size + lane);
      }
    }
    for (size_t id = 0; id < threads_.size(); ++id) threads_[id].index = index_in(block_size, id);
  }

  /// Threads that can go on come before new ones, so each warp runs as far ahead of the others as barriers let it.
  void run_block() {
    static boost::context::pooled_fixedsize_stack stacks(stack_bytes);
    started_ = finished_ = 0;
    while (finished_ < threads_.size()) {
      fiber next;
      if (!released_.empty()) {
        select(released_.back());
        released_.pop_back();
        next = std::move(threads_[current_].suspended);
      } else if (started_ < threads_.size()) {
        next = fiber(std::allocator_arg, stacks, [this](fiber&& caller) { return start_threads(std::move(caller)); });
      } else if (at_barrier_.empty()) {
        fault("a shuffle waits for a lane of its mask that never comes");
      } else {
        fault(fmt::format("only {} of {} threads reach the barrier at line {}", at_barrier_.size(), threads_.size(),
                          barrier_line_));
      }
      fiber waiting = std::move(next).resume();
      threads_[current_].suspended = std::move(waiting);
    }
  }

  void barrier(unsigned line) {
    if (!at_barrier_.empty() && line != barrier_line_) {
      fault(fmt::format("threads wait at different barriers, at lines {} and {}", barrier_line_, line));
    }
    barrier_line_ = line;
    at_barrier_.push_back(current_);
    if (at_barrier_.size() == threads_.size()) released_.swap(at_barrier_);
    suspend();
  }

  uint64_t shuffle_xor(unsigned mask, uint64_t value, int lane_mask) {
    const unsigned warp = current_ / warp_size;
    const unsigned lane = current_ % warp_size;
    const unsigned source = lane ^ lane_mask;
    if ((mask >> lane & 1) == 0) fault(fmt::format("the shuffle mask {:#010x} lacks the calling lane {}", mask, lane));
    if (source >= warp_size || (mask >> source & 1) == 0) {
      fault(fmt::format("a shuffle reads lane {}, which is not in its mask {:#010x}", source, mask));
    }
    Thread& self = threads_[current_];
    self.shuffle = {mask, source, value};
    at_shuffle_[warp] |= 1U << lane;
    if ((at_shuffle_[warp] & mask) == mask) exchange(warp, mask);
    suspend();
    return self.received;
  }

 private:
  struct Thread {
    uint3 index{};
    fiber suspended;
    struct {
      unsigned mask;
      unsigned source;
      uint64_t value;
    } shuffle{};
    uint64_t received = 0;
  };

  /// One fiber runs thread after thread, so a kernel that never waits needs no switches.
  fiber start_threads(fiber&& caller) {
    caller_ = std::move(caller);
    while (started_ < threads_.size() && released_.empty()) {
      select(order_[started_++]);
      body_();
      ++finished_;
    }
    return std::move(caller_);
  }

  void exchange(unsigned warp, unsigned mask) {
    for (unsigned left = mask; left != 0; left &= left - 1) {
      const unsigned id = warp * warp_size + std::countr_zero(left);
      Thread& thread = threads_[id];
      if (thread.shuffle.mask != mask) fault("the lanes of one shuffle give different masks");
      thread.received = threads_[warp * warp_size + thread.shuffle.source].shuffle.value;
      released_.push_back(id);
    }
    at_shuffle_[warp] &= ~mask;
  }

  void select(unsigned id) {
    current_ = id;
    running.thread = threads_[id].index;
  }

  void suspend() { caller_ = std::move(caller_).resume(); }

  const std::function<void()>& body_;
  std::vector<Thread> threads_;
  std::vector<unsigned> order_;
  size_t started_ = 0;
  size_t finished_ = 0;
  unsigned current_ = 0;
  fiber caller_;  ///< run_block(), while a thread runs.
  std::vector<unsigned> released_;
  std::vector<unsigned> at_barrier_;
  unsigned barrier_line_ = 0;
  std::vector<unsigned> at_shuffle_;  ///< For each warp, a mask of its waiting lanes.
};

Scheduler* scheduler = nullptr;

}  // namespace

void run_grid(const char* kernel, dim3 grid, dim3 block, const std::function<void()>& thread) {
  // NOLINTNEXTLINE(bugprone-signal-handler): it interrupts only device code, which holds no locks.
  const auto previous = std::signal(SIGSEGV, [](int) { fault("an illegal address was accessed"); });
  Scheduler blocks(block, thread);
  scheduler = &blocks;
  running_kernel = kernel;
  running.grid_size = grid;
  running.block_size = block;
  for (const unsigned number : shuffled(size_t{grid.x} * grid.y * grid.z)) {
    running.block = index_in(grid, number);
    blocks.run_block();
  }
  scheduler = nullptr;
  std::signal(SIGSEGV, previous);
}

void barrier(std::source_location where) { scheduler->barrier(where.line()); }

uint64_t shuffle_xor(unsigned mask, uint64_t value, int lane_mask) {
  return scheduler->shuffle_xor(mask, value, lane_mask);
}

}  // namespace optally::test::emulator

/// Kernels are compiled with -fsanitize=alignment, which calls this. A GPU cannot access memory misaligned.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __ubsan_handle_type_mismatch_v1_abort(void*, void*) {
  optally::test::emulator::fault("a misaligned address was accessed");
}
