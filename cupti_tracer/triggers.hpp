#pragma once

#include <atomic>
#include <cstdint>

namespace optally::tracer {

/// Counts the ranges that recording is limited to. It takes no lock, since one may open in every step of a program.
class Triggers {
 public:
  /// How many have ever opened in the upper half, and how many are open in the lower.
  using Reading = uint64_t;

  void open() { counts_ += (Reading{1} << 32) + 1; }
  void close() { --counts_; }

  Reading read() const { return counts_; }
  bool any_open() const { return any_open_between(read(), read()); }
  static bool any_open_between(Reading first, Reading last) {
    return first != last || static_cast<uint32_t>(last) != 0;
  }

 private:
  std::atomic<Reading> counts_ = 0;
};

}  // namespace optally::tracer
