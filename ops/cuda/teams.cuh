#pragma once

#include <cuda_runtime.h>

#include <algorithm>

#include "ops/kernels/run.hpp"

// The teams of ops/kernels/device.hpp. A team is either a power of two of a warp's threads, or a whole block of whole
// warps. A block is one team wide: threadIdx.x is the member, and threadIdx.y the team.
namespace optally::ops::cuda {

inline constexpr int warp_size = 32;

struct Team {
  /// A block's teams past the last row do nothing, but stay so that shuffles can take the whole warp.
  bool active;

  template <class T, int N, class How>
  __device__ void combine_all(T (&values)[N], const How& how) const {
    const auto exchange = [&](int distance) {
      OPTALLY_UNROLL
      for (T& value : values) value = how(value, __shfl_xor_sync(~0U, value, distance));
    };
    if (blockDim.x < warp_size) {
      OPTALLY_NO_UNROLL
      for (int distance = static_cast<int>(blockDim.x) / 2; distance > 0; distance /= 2) exchange(distance);
      return;
    }
    OPTALLY_UNROLL
    for (int distance = warp_size / 2; distance > 0; distance /= 2) exchange(distance);
    if (blockDim.x == warp_size) return;

    __shared__ kernels::Pack<T, N> of_warps[kernels::max_team / warp_size];
    __syncthreads();  // An earlier call may still be reading them.
    if (threadIdx.x % warp_size == 0) {
      for (int n = 0; n < N; ++n) of_warps[threadIdx.x / warp_size][n] = values[n];
    }
    __syncthreads();
    for (int n = 0; n < N; ++n) values[n] = how(of_warps[0][n], of_warps[1][n]);
    OPTALLY_NO_UNROLL
    for (unsigned warp = 2; warp < blockDim.x / warp_size; ++warp) {
      for (int n = 0; n < N; ++n) values[n] = how(values[n], of_warps[warp][n]);
    }
  }

  template <class T, class How>
  __device__ T combine(T value, const How& how) const {
    T values[] = {value};
    combine_all(values, how);
    return values[0];
  }

  __device__ bool leads() const { return active && threadIdx.x == 0; }
};

/// For rows of any length and alignment.
template <int Width>
struct AnyRowTeam : Team {
  static constexpr int width = Width;
  static constexpr int slots = 1;

  /// Where 16-byte accesses cannot be had, neighbouring threads take neighbouring positions instead.
  template <class Work>
  __device__ void each(int64_t first, int64_t count, const Work& work) const {
    if (!active) return;
    const int members = static_cast<int>(blockDim.x);
    const int member = static_cast<int>(threadIdx.x);
    const bool vectors = (first | count) % Width == 0;
    OPTALLY_NO_UNROLL
    for (int64_t done = vectors ? member * Width : member; done < count; done += members * Width) {
      const int left = static_cast<int>(std::min<int64_t>(count - done, members * Width));
      work(kernels::Run<Width>{first + done, vectors ? Width : (left + members - 1) / members, vectors ? 1 : members});
    }
  }

  template <class Work>
  __device__ void each_slot(int64_t first, int64_t count, const Work& work) const {
    each(first, count, work);
  }

  __device__ bool holds(int64_t count) const { return count <= blockDim.x * Width; }
};

/// For the dense path's reductions, which read each of a row's vectors once.
template <int Width>
struct StreamingTeam : Team {
  static constexpr int width = Width;

  template <class Work>
  __device__ void each(int64_t first, int64_t count, const Work& work) const {
    const auto end = static_cast<uint32_t>(active ? first + count : 0);
    OPTALLY_NO_UNROLL
    for (auto start = static_cast<uint32_t>(first + threadIdx.x * Width); start < end; start += blockDim.x * Width) {
      work(kernels::Run<Width>{start, Width});
    }
  }
};

/// For the dense path's rows, which stay in registers between passes.
template <int Width, int Slots>
struct RegisterTeam : Team {
  static constexpr int width = Width;
  static constexpr int slots = Slots;

  template <class Work>
  __device__ void each(int64_t first, int64_t count, const Work& work) const {
    const auto end = static_cast<uint32_t>(active ? count : 0);
    OPTALLY_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      if (column(slot) < end) work(run_at(first, column(slot), slot));
    }
  }

  /// A spare slot repeats the row's last vector. With no branch between the loads, all are in flight at once.
  template <class Work>
  __device__ void each_slot(int64_t first, int64_t count, const Work& work) const {
    const auto last = static_cast<uint32_t>(count - Width);
    OPTALLY_UNROLL
    for (int slot = 0; slot < Slots; ++slot) work(run_at(first, std::min(column(slot), last), slot));
  }

  __device__ constexpr bool holds(int64_t) const { return true; }

 private:
  __device__ static uint32_t column(int slot) { return (slot * blockDim.x + threadIdx.x) * Width; }

  __device__ static kernels::Run<Width> run_at(int64_t first, uint32_t column, int slot) {
    return {static_cast<uint32_t>(first) + column, Width, 1, slot};
  }
};

}  // namespace optally::ops::cuda
