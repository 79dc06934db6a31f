#include "report/core/stats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace optally::report {

/// The extremes and the sum of squares of some samples.
struct SampleMoments {
  Nanos min = INT64_MAX;
  Nanos max = 0;
  __uint128_t squares = 0;

  void add(Nanos value) {
    const auto bits = static_cast<uint64_t>(value);
    merge({value, value, __uint128_t{bits} * bits});
  }

  void merge(const SampleMoments& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    squares += other.squares;
  }
};

/// A histogram with 64 buckets to each doubling, whose middles are within 0.8% of their values.
class QuantileSketch {
 public:
  void add(Nanos value) { add({}, value); }

  void add(std::span<const uint32_t> values, Nanos last) {
    // A copy, which can stay in registers while the buckets are written.
    SampleMoments sums = moments;
    for (const uint32_t value : values) count(value, sums);
    count(last, sums);
    moments = sums;
  }

  void merge(const QuantileSketch& other) {
    moments.merge(other.moments);
    low_.resize(std::max(low_.size(), other.low_.size()));
    for (size_t bucket = 0; bucket < other.low_.size(); ++bucket)
      set(bucket, count_in(bucket) + other.count_in(bucket));
  }

  Nanos at_rank(int64_t rank) const {
    size_t bucket = 0;
    while ((rank -= count_in(bucket)) >= 0) ++bucket;
    const size_t shift = std::max<size_t>(bucket >> precision_bits, 1) - 1;
    const auto low = static_cast<Nanos>((bucket - (shift << precision_bits)) << shift);
    return std::clamp(low + (Nanos{1} << shift) / 2, moments.min, moments.max);
  }

  SampleMoments moments;

 private:
  static constexpr int precision_bits = 6;

  void count(Nanos value, SampleMoments& sums) {
    const auto bits = static_cast<uint64_t>(value);
    const int shift = std::bit_width(bits >> (precision_bits + 1));
    const size_t bucket = (size_t{1} << precision_bits) * shift + (bits >> shift);
    if (bucket >= low_.size()) [[unlikely]] {
      low_.resize(bucket + 1);
    }
    if (low_[bucket] < UINT16_MAX) [[likely]] {
      ++low_[bucket];
    } else {
      set(bucket, count_in(bucket) + 1);
    }
    sums.add(value);
  }

  int64_t count_in(size_t bucket) const { return low_[bucket] + (bucket < high_.size() ? high_[bucket] : 0); }

  [[gnu::noinline]] void set(size_t bucket, int64_t count) {
    low_[bucket] = static_cast<uint16_t>(count);
    if (count <= UINT16_MAX) return;
    high_.resize(low_.size());
    high_[bucket] = count - low_[bucket];
  }

  /// A bucket's count is the sum of these. Counting touches only the first, so thousands of sketches fit in the cache.
  std::vector<uint16_t> low_;
  std::vector<int64_t> high_;
};

namespace {

template <class AtRank>
Nanos quantile(int64_t count, int64_t percent, AtRank at_rank) {
  const int64_t position = (count - 1) * percent;
  const Nanos below = at_rank(position / 100);
  if (position % 100 == 0) return below;
  return below + static_cast<Nanos>((__int128_t{at_rank(position / 100 + 1) - below} * (position % 100) + 50) / 100);
}

/// The subtraction is done in integers: in floating point it would cancel for long, steady durations.
Nanos deviation(int64_t count, Nanos total, __uint128_t squares) {
  if (count < 2) return 0;
  const __uint128_t square = static_cast<__uint128_t>(total) * total;
  const __uint128_t whole = square / count;
  const double spread = static_cast<double>(squares - whole) - static_cast<double>(square - whole * count) / count;
  return std::llround(std::sqrt(std::max(spread, 0.0) / (count - 1)));
}

}  // namespace

/// Every sample while there are few enough, and a sketch of them after that.
class Stats::Store {
 public:
  void add(std::span<const uint32_t> values, Nanos last) {
    if (sketch) return sketch->add(values, last);
    std::array<char, most_bytes*(recent_samples + 1)> bytes;
    char* end = bytes.data();
    for (const uint32_t value : values) end = encode(value, end);
    end = encode(last, end);
    samples_.append(bytes.data(), end - bytes.data());
    count_ += std::ssize(values) + 1;
    if (count_ > exact_samples) switch_to_sketch();
  }

  void merge(const Store& other) {
    samples_ += other.samples_;
    count_ += other.count_;
    if (count_ > exact_samples) switch_to_sketch();
    if (other.sketch) sketch->merge(*other.sketch);
  }

  template <class Visit>
  void each_sample(Visit visit) const {
    uint64_t value = 0;
    int shift = 0;
    for (const unsigned char byte : samples_) {
      value |= uint64_t{byte & 0x7FU} << shift;
      shift += 7;
      if (byte < 0x80) {
        visit(static_cast<Nanos>(value));
        value = shift = 0;
      }
    }
  }

  std::optional<QuantileSketch> sketch;

 private:
  static constexpr size_t most_bytes = 10;

  static char* encode(uint64_t value, char* out) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
  }

  void switch_to_sketch() {
    if (!sketch) sketch.emplace();
    each_sample([&](Nanos value) { sketch->add(value); });
    std::string().swap(samples_);
  }

  /// Variable-length integers, of two or three bytes for most durations.
  std::string samples_;
  /// It stops growing once there is a sketch.
  int64_t count_ = 0;
};

void Stats::Release::operator()(Store* store) const { delete store; }

[[gnu::flatten]] void Stats::store(Nanos duration) {
  if (!store_) store_.reset(new Store);
  store_->add(std::span(recent_).first(std::exchange(recent_count_, 0)), duration);
}

void Stats::merge(const Stats& other) {
  const Nanos total = total_ + other.total_;
  for (const uint32_t value : std::span(other.recent_).first(other.recent_count_)) add(value);
  total_ = total;
  timed_ += other.timed_ - other.recent_count_;
  untimed_ += other.untimed_;
  if (!other.store_) return;
  if (!store_) store_.reset(new Store);
  store_->merge(*other.store_);
}

std::optional<Distribution> Stats::distribution() const {
  if (timed_ == 0) return std::nullopt;
  const auto describe = [&](const SampleMoments& moments, auto at_rank) {
    return Distribution{.min = moments.min,
                        .max = moments.max,
                        .mean = (total_ + timed_ / 2) / timed_,
                        .median = quantile(timed_, 50, at_rank),
                        .p95 = quantile(timed_, 95, at_rank),
                        .deviation = deviation(timed_, total_, moments.squares),
                        .exact = timed_ <= exact_samples};
  };
  std::vector<Nanos> values(recent_.begin(), recent_.begin() + recent_count_);
  if (store_ && store_->sketch) {
    QuantileSketch sketch = *store_->sketch;
    for (const Nanos value : values) sketch.add(value);
    return describe(sketch.moments, [&](int64_t rank) { return sketch.at_rank(rank); });
  }
  if (store_) store_->each_sample([&](Nanos value) { values.push_back(value); });
  SampleMoments moments;
  for (const Nanos value : values) moments.add(value);
  // Ranks are asked for in rising order, and what lies before the last one is already in its place.
  auto unsorted = values.begin();
  return describe(moments, [&](int64_t rank) {
    const auto place = values.begin() + rank;
    if (place == unsorted) std::iter_swap(place, std::min_element(place, values.end()));
    if (place > unsorted) std::nth_element(unsorted, place, values.end());
    unsorted = std::max(unsorted, place + 1);
    return *place;
  });
}

}  // namespace optally::report
