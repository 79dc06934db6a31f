#pragma once

// Unlike a condition variable, a futex works between processes, and waking it takes no lock.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

namespace optally::tracer {

/// Returns at once if `word` is not `seen`, and may return early.
inline void wait_for_change(const std::atomic<uint32_t>& word, uint32_t seen, int64_t nanos) {
  if (nanos <= 0) return;
  const timespec timeout{nanos / 1'000'000'000, nanos % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &timeout);
}

inline void change_and_wake(std::atomic<uint32_t>& word) {
  ++word;
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

}  // namespace optally::tracer
