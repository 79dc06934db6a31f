#pragma once

#include <functional>

#include "ops/kernels/reduction.hpp"
#include "ops/kernels/transposition.hpp"

// Compiles a function, with all that it calls, for each width of vector; the dynamic linker picks one.
#if defined(__x86_64__) && !defined(__clang__)
#define OPTALLY_VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define OPTALLY_VECTORISED
#endif

namespace optally::ops::cpu {

/// Gives each thread one stretch of the items, if they hold enough elements of work to repay waking it.
void share(int64_t items, int64_t elements, const std::function<void(int64_t begin, int64_t end)>& work);

/// The loops of ops/kernels/device.hpp.
class Loops {
  static constexpr int tile = kernels::tile_width;
  using Run = kernels::Run<tile>;

 public:
  /// A strided copy of long rows is quicker than a dense one of rows below this length.
  static constexpr int64_t least_row = 8;

  /// One thread.
  struct Team {
    static constexpr int width = tile;
    static constexpr int slots = 1;

    template <class Work>
    void each(int64_t first, int64_t count, const Work& work) const {
      for (int64_t done = 0; done < count; done += tile) work(run_at(first + done, count - done));
    }
    template <class Work>
    void each_slot(int64_t first, int64_t count, const Work& work) const {
      each(first, count, work);
    }
    template <class T, class How>
    T combine(T value, const How&) const {
      return value;
    }
    template <class T, int N, class How>
    void combine_all(T (&)[N], const How&) const {}
    bool holds(int64_t count) const { return count <= tile; }
    bool leads() const { return true; }
  };

  template <class Kernel>
  void for_runs(int64_t rows, int64_t length, const Kernel& kernel) const {
    const int64_t runs = kernels::divide_up(length, tile);
    spread<Kernel::wide>(rows * runs, rows * length, [&](int64_t item) {
      const int64_t row = runs == 1 ? item : item / runs;
      const int64_t start = (item - row * runs) * tile;
      kernel(row, run_at(start, length - start));
    });
  }

  /// `apart` says that a row's elements are far apart in memory, and its neighbour's are next to them.
  template <class Kernel>
  void for_teams(int64_t rows, int64_t length, const Kernel& kernel, [[maybe_unused]] bool apart = false) const {
    spread<Kernel::wide>(rows, rows * length, [&](int64_t row) { kernel(row, Team()); });
  }

  void transpose(const kernels::Transposition& transposition) const;

  /// No sum takes more than a few hundred terms one after the other, however many threads there are.
  template <class Kernel>
  int64_t reduction_chunk(const kernels::Reduction& reduction) const {
    return reduction.columns ? 256 * rows_per_tile(reduction.outputs) : 64 * tile;
  }

  template <class Reducer>
  void reduce_columns(const Reducer& reducer) const {
    const kernels::Split split = reducer.split;
    const int64_t strips = kernels::divide_up(split.outputs, tile);
    spread<Reducer::wide>(split.parts * strips, split.outputs * split.length,
                          [&](int64_t item) { reduce_strip(reducer, item / strips, item % strips * tile); });
  }

 private:
  static Run run_at(int64_t start, int64_t left) { return {start, static_cast<int>(std::min<int64_t>(left, tile))}; }
  static int64_t rows_per_tile(int64_t columns) { return std::max<int64_t>(tile / std::max<int64_t>(columns, 1), 1); }

  template <class Work>
  OPTALLY_VECTORISED static void each_vectorised(int64_t begin, int64_t end, const Work& work) {
    for (int64_t item = begin; item < end; ++item) work(item);
  }

  template <bool Wide, class Work>
  static void spread(int64_t items, int64_t elements, const Work& work) {
    share(items, elements, [&](int64_t begin, int64_t end) {
      if constexpr (Wide) {
        each_vectorised(begin, end, work);
      } else {
        for (int64_t item = begin; item < end; ++item) work(item);
      }
    });
  }

  /// Short rows are taken several at a time, as one long row whose pieces are combined at the end.
  template <class Reducer>
  static void reduce_strip(const Reducer& reducer, int64_t part, int64_t first) {
    const auto& kernel = reducer.kernel;
    const kernels::Split& split = reducer.split;
    constexpr int count = std::extent_v<typename Reducer::Totals>;
    const int columns = run_at(first, split.outputs - first).size;
    const int64_t rows = split.terms_in(part);
    const int64_t group = std::min(rows_per_tile(split.outputs), rows);
    kernels::Pack<typename Reducer::Number, tile> sums[count];
    kernels::Pack<typename Reducer::Number, tile> terms[count];
    kernels::Pack<typename Reducer::Number, tile> centres{};
    for (int i = 0; i < group * columns; ++i)
      centres[i] = i < columns ? kernel.centre(first + i) : centres[i - columns];
    const auto identity = kernel.identity();
    for (auto& sum : sums) run_at(0, group * columns).each([&](int i) { sum[i] = identity; });
    for (int64_t row = 0; row < rows; row += group) {
      const Run run = run_at((part * split.chunk + row) * split.outputs + first, std::min(group, rows - row) * columns);
      kernel.terms(run, centres, terms);
      for (int n = 0; n < count; ++n) {
        run.each([&](int i) {
          const auto term = terms[n][i];
          sums[n][i] = reducer.kernel.combine(sums[n][i], i < run.size ? term : identity);
        });
      }
    }
    for (int column = 0; column < columns; ++column) {
      typename Reducer::Totals totals;
      for (int n = 0; n < count; ++n) {
        totals[n] = sums[n][column];
        for (int i = 1; i < group; ++i) totals[n] = kernel.combine(totals[n], sums[n][i * columns + column]);
      }
      reducer.deliver(first + column, part, totals);
    }
  }
};

}  // namespace optally::ops::cpu
