#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct inflate_state;  // NOLINT(readability-identifier-naming)

namespace optally::trace {

inline constexpr size_t head_bytes = 64 << 10;

/// The bytes of a file or a pipe, once from start to end, inflated if they are gzipped.
class Input {
 public:
  explicit Input(const std::filesystem::path& path);
  ~Input();

  /// The first 64 KiB, until read() is called. read() returns them too.
  std::string_view head() const { return ahead_; }
  /// Fills `buffer`, and returns less than its size only at the end.
  size_t read(std::span<char> buffer);

  /// The CRC-64 of head(), and that of all that read() has returned.
  uint64_t head_checksum() const { return head_checksum_; }
  uint64_t checksum() const { return checksum_; }
  /// Reads on to the end, or until about `limit` more bytes have gone into checksum().
  void skip(uint64_t limit = UINT64_MAX);

  /// Whether the same bytes can be had by opening the path again.
  bool is_plain_file() const { return size_ > 0 && !gzip_; }
  /// The share of the file that has been read; 0 for a pipe.
  double progress() const { return size_ > 0 ? static_cast<double>(offset_) / size_ : 0; }

 private:
  void start_inflating();
  size_t read_file(std::span<char> buffer);
  size_t inflate(std::span<char> buffer);

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
  uint64_t head_checksum_ = 0;
  uint64_t checksum_ = 0;
  std::string ahead_;
  std::string deflated_;
  std::unique_ptr<inflate_state> gzip_;
};

}  // namespace optally::trace
