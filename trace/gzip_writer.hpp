#pragma once

#include <memory>
#include <string_view>

#include "trace/output_file.hpp"

namespace optally::trace {

/// Compresses one gzip stream. The program has a quick one, and optally::report one that needs only zlib.
class GzipWriter {
 public:
  virtual ~GzipWriter() = default;
  /// `last` ends the stream.
  virtual void write(std::string_view bytes, bool last, OutputFile& file) = 0;
};

using MakeGzipWriter = std::unique_ptr<GzipWriter> (*)();

}  // namespace optally::trace
