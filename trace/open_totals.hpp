#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace optally::trace {

/// For each open range, the sum of what its thread has added since it began. A thread adds only to its innermost range,
/// which passes that outwards when it ends, so adding costs the same at any depth. Ranges may end in any order, each in
/// logarithmic time.
///
/// `Total` is empty when it is default-constructed, and has `add(const Total&)`. A range is known by its `slot`, a
/// small number that no other open range has.
template <class Total>
class OpenTotals {
 public:
  void set_thread_count(size_t count) { threads_.resize(count); }

  void begin(uint32_t thread, uint32_t slot) {
    std::vector<Entry>& entries = threads_[thread].entries;
    if (slot >= positions_.size()) positions_.resize(slot + 1);
    positions_[slot] = entries.size();
    entries.emplace_back().slot = slot;
  }

  /// The slot of the open range that began last, or `no_slot`.
  uint32_t innermost(uint32_t thread) const {
    const std::vector<Entry>& entries = threads_[thread].entries;
    return entries.empty() ? no_slot : entries.back().slot;
  }
  static constexpr uint32_t no_slot = UINT32_MAX;

  /// What is added here counts for this range, and for those of its thread that began before it.
  Total& own(uint32_t thread, uint32_t slot) { return threads_[thread].change(positions_[slot]); }

  Total end(uint32_t thread, uint32_t slot) {
    Stack& stack = threads_[thread];
    const size_t position = positions_[slot];
    if (position + 1 == stack.entries.size()) {
      Total total = stack.pop();
      while (!stack.entries.empty() && stack.entries.back().slot == no_slot) {
        stack.pop();
        --stack.ended;
      }
      return total;
    }
    Total total = stack.sum_from(position);
    stack.entries[position].slot = no_slot;
    if (++stack.ended > stack.entries.size() / 2) remove_ended(stack);
    return total;
  }

 private:
  struct Entry {
    Total own;
    /// `no_slot` if the range has ended, but one that began after it has not.
    uint32_t slot = no_slot;
  };

  struct Stack {
    /// In the order in which they began.
    std::vector<Entry> entries;
    size_t ended = 0;
    /// `sums[level][i]` covers the i-th group of `2 << level` entries. They are made only when a range ends early, and
    /// hold only for groups within the first `unchanged` entries.
    std::vector<std::vector<Total>> sums;
    size_t unchanged = 0;

    Total& change(size_t position) {
      unchanged = std::min(unchanged, position);
      return entries[position].own;
    }

    Total pop() {
      Total total = std::move(change(entries.size() - 1));
      entries.pop_back();
      if (!entries.empty()) change(entries.size() - 1).add(total);
      return total;
    }

    /// The i-th group of `1 << level` entries.
    const Total& group(size_t level, size_t i) const { return level == 0 ? entries[i].own : sums[level - 1][i]; }

    void update_sums() {
      for (size_t level = 0; entries.size() >> (level + 1) > 0; ++level) {
        if (level == sums.size()) sums.emplace_back();
        sums[level].resize(unchanged >> (level + 1));
        for (size_t i = sums[level].size(); i < entries.size() >> (level + 1); ++i) {
          sums[level].emplace_back(group(level, 2 * i)).add(group(level, 2 * i + 1));
        }
      }
      unchanged = entries.size();
    }

    Total sum_from(size_t position) {
      update_sums();
      Total total;
      while (position < entries.size()) {
        // The largest whole group that starts here.
        size_t level = 0;
        while (position % (size_t{2} << level) == 0 && position + (size_t{2} << level) <= entries.size()) ++level;
        total.add(group(level, position >> level));
        position += size_t{1} << level;
      }
      return total;
    }
  };

  void remove_ended(Stack& stack) {
    std::vector<Entry> open;
    for (Entry& entry : stack.entries) {
      if (entry.slot != no_slot) {
        positions_[entry.slot] = open.size();
        open.push_back(std::move(entry));
      } else if (!open.empty()) {
        open.back().own.add(entry.own);
      }
    }
    stack = {.entries = std::move(open)};
  }

  std::vector<Stack> threads_;
  /// By slot, an index into its thread's entries.
  std::vector<size_t> positions_;
};

}  // namespace optally::trace
