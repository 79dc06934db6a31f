#include "cupti_tracer/journal.hpp"

#include <algorithm>
#include <stdexcept>

#include "cupti_tracer/clock.hpp"

namespace optally::tracer {

using namespace capture;

namespace {

/// With this many chunks waiting, a thread writes them itself rather than let memory grow.
constexpr size_t max_backlog = 16;
/// The writer is woken for several chunks at once, since waking it costs the recording thread a system call.
constexpr size_t wake_backlog = 2;

Chunk heap_chunk(size_t words) {
  Chunk chunk{.capacity = std::max(words, chunk_words)};
  chunk.heap = std::make_unique_for_overwrite<uint32_t[]>(sizeof(ChunkHeader) / sizeof(uint32_t) + chunk.capacity);
  chunk.header = new (chunk.heap.get()) ChunkHeader;
  return chunk;
}

}  // namespace

void Journal::attach(CaptureFile& file) {
  const std::lock_guard lock(mutex_);
  file_ = &file;
  if (grow()) return;
  file_ = nullptr;
  file.throw_failure();
}

void Journal::set_recording(bool recording) {
  const std::lock_guard lock(mutex_);
  recording_ = recording;
  file_->append(WindowBlock{recording ? WindowBlock::Change::opened : WindowBlock::Change::closed, ticks()});
  if (!recording) return;
  ++openings_;
  // A thread may sit in a range that it opened before there was a file, and never make another NVTX call.
  append_heap_chunks();
}

void Journal::drain() {
  const std::lock_guard draining(drain_mutex_);
  std::unique_lock lock(mutex_);
  for (size_t left = full_.size(); left > 0; --left) {
    Chunk chunk = std::move(full_.front());
    full_.pop_front();
    lock.unlock();
    const bool written = append(chunk);
    lock.lock();
    // One that could not be written is left as it is, and is read from its live block.
    if (written) recycle(std::move(chunk));
  }
}

void Journal::flush() {
  drain();
  const std::lock_guard lock(mutex_);
  append_heap_chunks();
}

uint32_t Journal::join(Seat& seat) {
  const std::lock_guard lock(mutex_);
  seats_.insert(&seat);
  log_count_ = seats_.size();
  return next_log_++;
}

void Journal::leave(Seat& seat) {
  hand_in(seat);
  const std::lock_guard lock(mutex_);
  seats_.erase(&seat);
  log_count_ = seats_.size();
}

std::optional<uint64_t> Journal::hand_in(Seat& seat) {
  std::unique_lock lock(mutex_);
  seat.limit = 0;
  Chunk chunk = std::exchange(seat.chunk, {});
  const bool keep = seat.keep.exchange(false) || seat.idle_since != openings_;
  // The next chunk carries on from this moment, so any window from now on overlaps it.
  seat.idle_since = recording_ ? 0 : openings_;
  if (chunk.header == nullptr) return ticks();
  if (!keep || file_ == nullptr) {
    recycle(std::move(chunk));
    return ticks();
  }
  full_.push_back(std::move(chunk));
  const size_t backlog = full_.size();
  lock.unlock();
  if (backlog >= max_backlog) {
    drain();
  } else if (backlog >= wake_backlog) {
    on_full_();
  }
  return std::nullopt;
}

void Journal::lend(Seat& seat, const ChunkHeader& header, size_t words) {
  const std::lock_guard lock(mutex_);
  if (words <= chunk_words && (!free_.empty() || grow())) {
    seat.chunk = std::move(free_.back());
    free_.pop_back();
  } else {
    seat.chunk = heap_chunk(words);
  }
  *seat.chunk.header = header;
  seat.limit = reinterpret_cast<uintptr_t>(seat.chunk.words() + seat.chunk.capacity);
}

bool Journal::grow() {
  char* const chunks = file_ == nullptr || file_->failed() ? nullptr : file_->add_live_block();
  if (chunks == nullptr) return false;
  for (size_t i = 0; i < live_chunks; ++i) {
    free_.push_back({reinterpret_cast<ChunkHeader*>(chunks + i * chunk_bytes), chunk_words});
  }
  return true;
}

void Journal::recycle(Chunk chunk) {
  if (chunk.heap) return;
  std::atomic_ref(chunk.header->words).store(0);
  free_.push_back(std::move(chunk));
}

bool Journal::append(const Chunk& chunk) {
  const size_t size = sizeof(ChunkHeader) + chunk.header->words * sizeof(uint32_t);
  return file_->append(BlockType::ranges, {reinterpret_cast<const char*>(chunk.header), size});
}

void Journal::append_heap_chunks() {
  for (Seat* seat : seats_) {
    const Chunk& chunk = seat->chunk;
    if (!chunk.heap) continue;
    // Its thread may be adding to it, so the header that goes into the file is a copy.
    const ChunkHeader& live = *chunk.header;
    const uint32_t words = std::atomic_ref(chunk.header->words).load(std::memory_order_acquire);
    std::string payload(bytes_of(ChunkHeader{live.ticks, live.log, live.tid, live.sequence, live.restates, words}));
    payload.append(reinterpret_cast<const char*>(chunk.words()), words * sizeof(uint32_t));
    file_->append(BlockType::ranges, payload);
    seat->limit = 0;
  }
}

}  // namespace optally::tracer
