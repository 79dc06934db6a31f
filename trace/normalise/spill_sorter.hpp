#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "trace/normalise/spill_vector.hpp"

namespace optally::trace {

/// A stable sort of more values than fit in memory. It sorts them in runs, and merges the runs as they are read.
template <class Value, class Less = std::less<>>
class SpillSorter {
 public:
  explicit SpillSorter(SpillStore& store, Less less = {}, size_t run_size = (2 << 20) / sizeof(Value))
      : store_(store), less_(less), run_size_(run_size), sorted_(store) {}

  void add(const Value& value) {
    unsorted_.push_back(value);
    if (unsorted_.size() == run_size_) end_run();
  }

  /// Visits the values in order.
  void each(auto visit) {
    end_run();
    // Of equal values, that of the earlier run comes first.
    const auto comes_later = [&](const Run& a, const Run& b) {
      return a.next < b.next ? less_(b.head, a.head) : !less_(a.head, b.head);
    };
    std::vector<Run> heap = runs_;
    std::ranges::make_heap(heap, comes_later);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, comes_later);
      Run& run = heap.back();
      // Traces are nearly sorted, so a run usually stays ahead of the others for long.
      do {
        visit(run.head);
        if (++run.next == run.end) break;
        run.head = sorted_[run.next];
      } while (heap.size() == 1 || comes_later(heap.front(), run));
      if (run.next == run.end) {
        heap.pop_back();
      } else {
        std::ranges::push_heap(heap, comes_later);
      }
    }
  }

  SpillVector<Value> to_vector() {
    SpillVector<Value> values(store_);
    each([&](const Value& value) { values.push_back(value); });
    return values;
  }

 private:
  /// A part of `sorted_`, with a copy of its first value.
  struct Run {
    Value head;
    size_t next;
    size_t end;
  };

  void end_run() {
    if (unsorted_.empty()) return;
    if (!std::ranges::is_sorted(unsorted_, less_)) std::ranges::stable_sort(unsorted_, less_);
    runs_.push_back({unsorted_.front(), sorted_.size(), sorted_.size() + unsorted_.size()});
    for (const Value& value : unsorted_) sorted_.push_back(value);
    unsorted_.clear();
  }

  SpillStore& store_;
  Less less_;
  size_t run_size_;
  std::vector<Value> unsorted_;
  SpillVector<Value> sorted_;
  std::vector<Run> runs_;
};

}  // namespace optally::trace
