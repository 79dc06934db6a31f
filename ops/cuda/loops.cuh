#pragma once

#include <cuda_runtime.h>

#include "ops/cuda/context.hpp"
#include "ops/kernels/reduction.hpp"
#include "ops/kernels/transposition.hpp"

namespace optally::ops::cuda {

inline constexpr int warp_size = 32;
inline constexpr int block_size = 256;
inline constexpr int max_team = 512;

template <class Kernel>
inline constexpr int width_of = Kernel::wide ? kernels::thread_width : 1;

/// Either a power of two of a warp's threads, or a whole block of whole warps. A block is one team wide.
template <int Width>
struct Team {
  static constexpr int width = Width;

  /// Where 16-byte accesses cannot be had, neighbouring threads take neighbouring positions instead.
  template <class Work>
  __device__ void each(int64_t first, int64_t count, const Work& work) const {
    const int members = static_cast<int>(blockDim.x);
    const int member = static_cast<int>(threadIdx.x);
    const bool vectors = (first | count) % Width == 0;
    OPTALLY_NO_UNROLL
    for (int64_t done = vectors ? member * Width : member; done < count; done += members * Width) {
      const int left = static_cast<int>(std::min<int64_t>(count - done, members * Width));
      work(kernels::Run<Width>{first + done, vectors ? Width : (left + members - 1) / members, vectors ? 1 : members});
    }
  }

  template <class T, class How>
  __device__ T combine(T value, const How& how) const {
    const unsigned lanes = blockDim.x < warp_size ? blockDim.x : warp_size;
    const unsigned first_lane = threadIdx.y * blockDim.x % warp_size;
    const unsigned mask = ~0U >> (warp_size - lanes) << first_lane;
    for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
      value = how(value, __shfl_xor_sync(mask, value, static_cast<int>(distance)));
    }
    if (blockDim.x <= warp_size) return value;

    __shared__ T of_warps[max_team / warp_size];
    __syncthreads();  // An earlier call may still be reading them.
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = value;
    __syncthreads();
    value = of_warps[0];
    for (unsigned warp = 1; warp < blockDim.x / warp_size; ++warp) value = how(value, of_warps[warp]);
    return value;
  }

  __device__ bool holds(int64_t count) const { return count <= blockDim.x * Width; }
  __device__ bool leads() const { return threadIdx.x == 0; }
};

}  // namespace optally::ops::cuda

// The kernels are in the short namespace because their names appear in reports. Each loops over the grid, which may be
// smaller than the work.
namespace optally {

template <class Kernel>
__global__ void __launch_bounds__(ops::cuda::block_size)
    for_runs(const __grid_constant__ Kernel kernel, int64_t items, ops::kernels::Divisor runs, int64_t length) {
  constexpr int width = ops::cuda::width_of<Kernel>;
  for (int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; item < items;
       item += int64_t{gridDim.x} * blockDim.x) {
    int64_t row = item;
    const int64_t start = runs.split(row) * width;
    const int size = width == 1 ? 1 : static_cast<int>(std::min<int64_t>(length - start, width));
    kernel(row, ops::kernels::Run<width>{start, size});
  }
}

template <class Kernel>
__global__ void __launch_bounds__(ops::cuda::max_team) for_teams(const __grid_constant__ Kernel kernel, int64_t rows) {
  for (int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y; row < rows;
       row += int64_t{gridDim.x} * blockDim.y) {
    kernel(row, ops::cuda::Team<ops::cuda::width_of<Kernel>>());
  }
}

/// A block takes one part of a strip of columns: its x goes across the strip, and its y down the rows.
template <class Reducer>
__global__ void __launch_bounds__(ops::cuda::block_size)
    reduce_columns(const __grid_constant__ Reducer reducer, int64_t strips) {
  using Number = typename Reducer::Number;
  constexpr int width = ops::cuda::width_of<Reducer>;
  constexpr int count = std::extent_v<typename Reducer::Totals>;
  __shared__ Number shared[count][width][ops::cuda::block_size];
  const auto& kernel = reducer.kernel;
  const ops::kernels::Split& split = reducer.split;
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;

  for (int64_t item = blockIdx.x; item < strips * split.parts; item += gridDim.x) {
    const int64_t part = item / strips;
    const int64_t left = item % strips * blockDim.x * width;
    const int64_t first = left + threadIdx.x * width;
    const ops::kernels::Run<width> columns{first, static_cast<int>(std::min<int64_t>(split.outputs - first, width))};
    ops::kernels::Pack<Number, width> sums[count];
    for (auto& sum : sums) columns.each([&](int i) { sum[i] = kernel.identity(); });
    const int64_t rows = first < split.outputs ? split.terms_in(part) : 0;
    OPTALLY_NO_UNROLL
    for (int64_t row = threadIdx.y; row < rows; row += blockDim.y) {
      ops::kernels::Pack<Number, width> terms[count];
      kernel.terms(columns + (part * split.chunk + row) * split.outputs, terms);
      OPTALLY_UNROLL
      for (int n = 0; n < count; ++n)
        columns.each([&](int i) { sums[n][i] = kernel.combine(sums[n][i], terms[n][i]); });
    }
    OPTALLY_UNROLL
    for (int n = 0; n < count; ++n) columns.each([&](int i) { shared[n][i][thread] = sums[n][i]; });
    __syncthreads();

    // Now each column of the strip has one thread.
    if (thread < blockDim.x * width && left + thread < split.outputs) {
      typename Reducer::Totals totals;
      for (int n = 0; n < count; ++n) {
        const Number* const column = shared[n][thread % width] + thread / width;
        totals[n] = column[0];
        for (unsigned y = 1; y < blockDim.y; ++y) totals[n] = kernel.combine(totals[n], column[y * blockDim.x]);
      }
      reducer.deliver(left + thread, part, totals);
    }
    __syncthreads();
  }
}

}  // namespace optally

namespace optally::ops::cuda {

/// The loops of ops/kernels/device.hpp.
struct Loops {
  static constexpr int64_t least_row = 1;  ///< Neighbouring threads take neighbouring rows, however short.

  cudaStream_t stream;

  template <class Kernel>
  void for_runs(int64_t rows, int64_t length, const Kernel& kernel) const {
    const int64_t runs = kernels::divide_up(length, width_of<Kernel>);
    if (rows * runs == 0) return;
    launch(optally::for_runs<Kernel>, kernels::divide_up(rows * runs, block_size), dim3(block_size), kernel,
           rows * runs, kernels::Divisor(runs), length);
  }

  /// `apart` says that a row's elements are far apart in memory, and its neighbour's are next to them.
  template <class Kernel>
  void for_teams(int64_t rows, int64_t length, const Kernel& kernel, bool apart = false) const {
    int64_t members = std::clamp<int64_t>(kernels::divide_up(length, width_of<Kernel>), 1, max_team);
    if (apart && rows >= busy_threads / 16) members = 1;
    const bool whole_block = members > warp_size;
    const dim3 block = whole_block ? dim3(kernels::divide_up(members, warp_size) * warp_size) : rectangle(members);
    launch(optally::for_teams<Kernel>, kernels::divide_up(rows, block.y), block, kernel, rows);
  }

  void transpose(const kernels::Transposition& transposition) const;

  /// As short as it takes to fill the GPU, while each thread still has a few runs.
  template <class Kernel>
  int64_t reduction_chunk(const kernels::Reduction& reduction) const {
    const dim3 block = column_block<Kernel>(reduction.outputs);
    const int64_t at_once = reduction.columns ? block.y : max_team * width_of<Kernel>;
    const int64_t threads =
        reduction.columns ? strips<Kernel>(reduction.outputs) * block_size : reduction.outputs * max_team;
    const int64_t parts = kernels::divide_up(busy_threads, std::max<int64_t>(threads, 1));
    return at_once * std::clamp<int64_t>(kernels::divide_up(reduction.length, parts * at_once), 8, 1024);
  }

  template <class Reducer>
  void reduce_columns(const Reducer& reducer) const {
    const int64_t across = strips<Reducer>(reducer.split.outputs);
    launch(optally::reduce_columns<Reducer>, across * reducer.split.parts, column_block<Reducer>(reducer.split.outputs),
           reducer, across);
  }

 private:
  /// About as many as a large GPU runs at once.
  static constexpr int64_t busy_threads = 1 << 18;

  /// A block at least this wide, up to a warp.
  static dim3 rectangle(int64_t width) {
    const unsigned x = std::bit_ceil(static_cast<unsigned>(std::clamp<int64_t>(width, 1, warp_size)));
    return {x, block_size / x};
  }

  /// 128 bytes of 16-bit floats across are enough, and leave more threads to go down.
  template <class Kernel>
  static dim3 column_block(int64_t columns) {
    return rectangle(kernels::divide_up(std::min<int64_t>(columns, 64), width_of<Kernel>));
  }

  template <class Kernel>
  static int64_t strips(int64_t columns) {
    return kernels::divide_up(columns, column_block<Kernel>(columns).x * width_of<Kernel>);
  }

  template <class... Parameters>
  void launch(void (*function)(Parameters...), int64_t blocks, dim3 block,
              const std::type_identity_t<Parameters>&... arguments) const {
    if (blocks == 0) return;
    const dim3 grid(static_cast<unsigned>(std::min<int64_t>(blocks, std::numeric_limits<int32_t>::max())));
    const void* addresses[] = {&arguments...};
    // Unlike <<<>>>, this needs no second API call to learn of a failure.
    check(cudaLaunchKernel(function, grid, block, const_cast<void**>(addresses), 0, stream), "cudaLaunchKernel");
  }
};

}  // namespace optally::ops::cuda
