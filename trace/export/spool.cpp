#include "trace/export/spool.hpp"

#include <algorithm>
#include <utility>

namespace optally::trace {

uint64_t Spool::flush() {
  file_.write_at(file_.size(), unwritten_);
  unwritten_.clear();
  return file_.size();
}

void Spool::Reader::refill() {
  // Small, because there is a reader for each rank.
  constexpr uint64_t piece_bytes = 8 << 10;
  buffer_.erase(0, std::exchange(taken_, 0));
  const size_t kept = buffer_.size();
  const uint64_t wanted = std::min(piece_bytes - kept, end_ - offset_);
  buffer_.resize(kept + wanted);
  spool_->file_.read_at(offset_, std::span(buffer_).subspan(kept));
  offset_ += wanted;
}

}  // namespace optally::trace
