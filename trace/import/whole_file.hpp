#pragma once

#include <string>

#include "trace/import/trace_file.hpp"

namespace optally::trace {

/// All of a file's bytes, for a format that cannot be read in order. A plain file is mapped, and its input() is left
/// unread. Any other is copied from input().
class WholeFile {
 public:
  /// Throws if it has more than `most_bytes`.
  WholeFile(TraceFile& file, size_t most_bytes);
  WholeFile(const WholeFile&) = delete;
  ~WholeFile();

  std::string_view bytes() const { return mapped_.empty() ? copy_ : mapped_; }

 private:
  std::string_view mapped_;
  std::string copy_;
};

}  // namespace optally::trace
