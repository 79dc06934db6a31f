#pragma once

#include <cstdint>
#include <string>

#include "trace/temporary_file.hpp"

namespace optally::trace {

/// A temporary file of plain values that is written once and then read from several places.
class Spool {
 public:
  template <class Value>
  void put(const Value& value) {
    unwritten_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  /// Writes what has been put, and returns the size of the file.
  uint64_t flush();

  /// Reads the values between two results of flush().
  class Reader {
   public:
    Reader(const Spool& spool, uint64_t begin, uint64_t end) : spool_(&spool), offset_(begin), end_(end) {}

    bool done() const { return taken_ == buffer_.size() && offset_ == end_; }

    template <class Value>
    Value take() {
      if (buffer_.size() - taken_ < sizeof(Value)) refill();
      Value value;
      taken_ += buffer_.copy(reinterpret_cast<char*>(&value), sizeof value, taken_);
      return value;
    }

   private:
    void refill();

    const Spool* spool_;
    uint64_t offset_;
    uint64_t end_;
    std::string buffer_;
    size_t taken_ = 0;
  };

 private:
  TemporaryFile file_;
  std::string unwritten_;
};

}  // namespace optally::trace
