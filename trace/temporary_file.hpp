#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "trace/descriptor.hpp"

namespace optally::trace {

/// A file in TMPDIR that has no name, so it goes away however the process ends. Failures throw std::system_error.
class TemporaryFile {
 public:
  TemporaryFile();

  int descriptor() const { return file_.number(); }
  uint64_t size() const { return size_; }

  void write_at(uint64_t offset, std::string_view bytes);
  void read_at(uint64_t offset, std::span<char> bytes) const;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace optally::trace
