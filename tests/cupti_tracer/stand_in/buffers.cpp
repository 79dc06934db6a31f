#include "tests/cupti_tracer/stand_in/buffers.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/cupti_tracer/stand_in/settings.hpp"
#include "tests/cupti_tracer/stand_in/tool.hpp"

namespace stand_in {
namespace {

long this_thread() { return syscall(SYS_gettid); }

bool has_other_writer(const Buffer& buffer) {
  return !buffer.full && buffer.writing_threads.size() > buffer.writing_threads.count(this_thread());
}

void write_finished(std::vector<PendingTimes>& pending) {
  const uint64_t moment = now();
  std::erase_if(pending, [&](const PendingTimes& times) {
    if (times.done_at > moment) return false;
    std::memcpy(times.place, &times.start, sizeof times.start);
    std::memcpy(times.place + sizeof times.start, &times.end, sizeof times.end);
    return true;
  });
}

}  // namespace

uint8_t* Buffers::allocate(size_t size) {
  const long thread = this_thread();
  const auto current = std::ranges::find_if(held_, [&](const Buffer& buffer) {
    return !buffer.full && (!per_thread || buffer.writing_threads.contains(thread));
  });
  if (current != held_.end()) current->full = current->used + size > current->size;
  last_used_ = current == held_.end() || current->full ? &request_buffer() : &*current;
  last_used_->writing_threads.insert(thread);
  return last_used_->bytes + std::exchange(last_used_->used, last_used_->used + size);
}

Buffer& Buffers::request_buffer() {
  Buffer& buffer = held_.emplace_front();
  size_t max_records = 1;
  request(&buffer.bytes, &buffer.size, &max_records);
  if (max_records != 0 || reinterpret_cast<uintptr_t>(buffer.bytes) % 8 != 0) misuse("a buffer is badly described");
  if (returned_while_in_use_.contains(buffer.bytes)) misuse("a buffer from a forced flush was lent again");
  if (!promised_zeroed) std::memset(buffer.bytes, 0, buffer.size);
  if (buffer.bytes[0] != 0 || std::memcmp(buffer.bytes, buffer.bytes + 1, buffer.size - 1) != 0) {
    misuse("a buffer is not zeroed");
  }
  return buffer;
}

void Buffers::spoil_running_kernels() {
  for (Buffer& buffer : held_) {
    write_finished(buffer.pending);
    for (PendingTimes& times : buffer.pending) {
      if (times.is_kernel) times.end += 1'000'000'000;
    }
  }
}

std::list<Buffer> Buffers::flush() {
  if (per_thread && std::ranges::any_of(held_, has_other_writer)) misuse("another thread's own buffer was flushed");
  write_finished(late_writes_);
  std::list<Buffer> finished;
  for (auto next = held_.begin(); next != held_.end();) {
    const auto buffer = next++;
    write_finished(buffer->pending);
    if (buffer->pending.empty()) finished.splice(finished.end(), held_, buffer);
  }
  return finished;
}

std::list<Buffer> Buffers::flush_forced(bool calls_traced) {
  std::list<Buffer> all = flush();
  all.splice(all.end(), held_);
  for (Buffer& buffer : all) {
    const bool torn =
        calls_traced && has_other_writer(buffer) && buffer.used + sizeof(CUpti_ActivityAPI) <= buffer.size;
    if (torn) buffer.used += sizeof(CUpti_ActivityAPI);
    if (torn || !buffer.pending.empty()) returned_while_in_use_.insert(buffer.bytes);
    late_writes_.insert(late_writes_.end(), buffer.pending.begin(), buffer.pending.end());
  }
  return all;
}

}  // namespace stand_in
