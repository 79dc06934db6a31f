#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <list>
#include <set>
#include <vector>

namespace stand_in {

/// The times of a GPU record, which stay zero in its buffer until the work is done.
struct PendingTimes {
  /// Where `start` is in the record. `end` follows it.
  uint8_t* place = nullptr;
  uint64_t start = 0;
  uint64_t end = 0;
  /// By now().
  uint64_t done_at = 0;
  bool is_kernel = false;
};

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
  bool full = false;
  std::set<long> writing_threads;
  std::vector<PendingTimes> pending;
};

/// The activity buffers that CUPTI holds. The caller does the locking.
class Buffers {
 public:
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  bool per_thread = false;
  bool promised_zeroed = false;

  /// Returns zeroed room for a record.
  uint8_t* allocate(size_t size);
  /// For the record that was allocated last.
  void complete_later(const PendingTimes& times) { last_used_->pending.push_back(times); }
  /// What disabling their kind does to kernels that are in flight.
  void spoil_running_kernels();

  /// Takes the buffers that have no unfinished record.
  std::list<Buffer> flush();
  /// Takes all buffers. Unfinished records are still completed later, in memory that is then the client's. While
  /// `calls_traced`, a buffer that other threads write to ends in a half-written record.
  std::list<Buffer> flush_forced(bool calls_traced);

  bool empty() const { return held_.empty(); }

 private:
  Buffer& request_buffer();

  /// The newest is first.
  std::list<Buffer> held_;
  Buffer* last_used_ = nullptr;
  std::vector<PendingTimes> late_writes_;
  std::set<const uint8_t*> returned_while_in_use_;
};

}  // namespace stand_in
