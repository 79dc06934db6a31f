#include "ops/cpu/backend.hpp"
#include "ops/kernels/device.hpp"

namespace optally::ops::cpu {
namespace {

template <class T>
void transpose_4x4(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  using Row [[gnu::vector_size(4 * sizeof(T))]] = T;
  Row rows[4];
  for (int i = 0; i < 4; ++i) memcpy(&rows[i], from + i * from_stride, sizeof(Row));
  const Row low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Row low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Row high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Row high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  const Row columns[] = {
      __builtin_shufflevector(low01, low23, 0, 1, 4, 5), __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
      __builtin_shufflevector(high01, high23, 0, 1, 4, 5), __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
  for (int i = 0; i < 4; ++i) memcpy(to + i * to_stride, &columns[i], sizeof(Row));
}

}  // namespace

void parallel_for(int64_t items, int64_t elements, const std::function<void(int64_t, int64_t)>& work) {
  constexpr int64_t min_parallel_elements = 16384;
  const int64_t parts = elements < min_parallel_elements ? 1 : std::min<int64_t>(threads(), items);
  if (parts <= 1) return work(0, items);
#pragma omp parallel for schedule(static)
  for (int64_t part = 0; part < parts; ++part) work(items * part / parts, items * (part + 1) / parts);
}

void Loops::transpose(const kernels::Transposition& transposition) const {
  constexpr int64_t side = 32;
  const kernels::Transposition& t = transposition;
  const int64_t bands = kernels::divide_up(t.rows, side);
  kernels::with_size(t.element_bytes, [&]<class T>(T) {
    for_items<false>(t.planes.count() * bands, t.planes.count() * t.rows * t.columns, [&](int64_t item) {
      const auto plane = t.planes(item / bands);
      const int64_t top = item % bands * side;
      const int64_t rows = std::min(side, t.rows - top);
      // Through a small tile, because large power-of-two strides would cause cache conflicts.
      T square[side][side];
      for (int64_t left = 0; left < t.columns; left += side) {
        const int64_t columns = std::min(side, t.columns - left);
        const T* const from = static_cast<const T*>(t.from) + plane.of[1] + left * t.from_stride + top;
        for (int64_t column = 0; column + 4 <= columns; column += 4) {
          for (int64_t row = 0; row + 4 <= rows; row += 4) {
            transpose_4x4(from + column * t.from_stride + row, t.from_stride, &square[row][column], side);
          }
        }
        for (int64_t column = 0; column < columns; ++column) {
          const int64_t done = column < columns / 4 * 4 ? rows / 4 * 4 : 0;
          for (int64_t row = done; row < rows; ++row) square[row][column] = from[column * t.from_stride + row];
        }
        for (int64_t row = 0; row < rows; ++row) {
          memcpy(static_cast<T*>(t.to) + plane.of[0] + (top + row) * t.to_stride + left, square[row],
                 columns * sizeof(T));
        }
      }
    });
  });
}

Kernel own_kernel(const Operation& operation) { return kernels::prepare(Loops(), operation); }

}  // namespace optally::ops::cpu
