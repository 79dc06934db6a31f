#include "trace/import/input.hpp"

#include <isa-l/crc64.h>
#include <isa-l/igzip_lib.h>

#include <system_error>

#include "trace/isal/upper_registers.hpp"

namespace optally::trace {
namespace {

constexpr size_t block_bytes = 64 << 10;

uint64_t add_to_checksum(uint64_t checksum, std::span<const char> bytes) {
  checksum = crc64_ecma_refl(checksum, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  clear_upper_registers();
  return checksum;
}

}  // namespace

Input::Input(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  if (!file_) throw std::system_error(errno, std::generic_category(), "cannot open");
  if (std::filesystem::is_regular_file(path)) size_ = std::filesystem::file_size(path);
  ahead_.resize(head_bytes);
  ahead_.resize(read_file(ahead_));
  if (ahead_.starts_with("\x1F\x8B")) start_inflating();
  head_checksum_ = add_to_checksum(0, ahead_);
}

void Input::start_inflating() {
  deflated_ = ahead_;
  gzip_ = std::make_unique<inflate_state>();
  isal_inflate_init(gzip_.get());
  gzip_->crc_flag = ISAL_GZIP;
  gzip_->next_in = reinterpret_cast<uint8_t*>(deflated_.data());
  gzip_->avail_in = deflated_.size();
  ahead_.resize(head_bytes);
  ahead_.resize(inflate(ahead_));
}

Input::~Input() = default;

size_t Input::read(std::span<char> buffer) {
  const size_t copied = ahead_.copy(buffer.data(), buffer.size());
  ahead_.erase(0, copied);
  const size_t count = copied + (gzip_ ? inflate(buffer.subspan(copied)) : read_file(buffer.subspan(copied)));
  checksum_ = add_to_checksum(checksum_, buffer.first(count));
  return count;
}

void Input::skip(uint64_t limit) {
  std::string block(block_bytes, '\0');
  for (uint64_t skipped = 0; skipped < limit; skipped += block_bytes) {
    if (read(block) < block_bytes) return;
  }
}

size_t Input::read_file(std::span<char> buffer) {
  const size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
  if (std::ferror(file_.get()) != 0) throw std::system_error(errno, std::generic_category(), "cannot read");
  offset_ += count;
  return count;
}

size_t Input::inflate(std::span<char> buffer) {
  inflate_state& state = *gzip_;
  size_t filled = 0;
  while (filled < buffer.size()) {
    if (state.avail_in == 0) {
      state.next_in = reinterpret_cast<uint8_t*>(deflated_.data());
      state.avail_in = read_file(deflated_);
    }
    const bool starved = state.avail_in == 0;
    if (state.block_state == ISAL_BLOCK_FINISH) {
      // pigz and bgzip write several members. Like gzip, ignore padding after the last.
      if (starved || *state.next_in != 0x1F) break;
      isal_inflate_reset(&state);
      state.crc_flag = ISAL_GZIP;
    }
    const size_t room = buffer.size() - filled;
    state.next_out = reinterpret_cast<uint8_t*>(buffer.data() + filled);
    state.avail_out = room;
    if (isal_inflate(&state) < 0) throw std::runtime_error("the gzip data is damaged");
    filled += room - state.avail_out;
    if (starved && state.avail_out == room) break;
  }
  return filled;
}

}  // namespace optally::trace
