#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <string>

#include "trace/gzip_writer.hpp"

namespace optally::trace {

/// Writes on another thread while the next piece is formatted, and gzips if the file's name ends in `.gz`.
class ExportFile {
 public:
  static constexpr size_t piece_bytes = 2 << 20;

  ExportFile(const std::filesystem::path& path, bool replace, MakeGzipWriter make_gzip);

  /// Takes `piece`, and leaves a used buffer in its place.
  void write_in_background(std::string& piece);
  void commit();

 private:
  void write(std::string_view bytes, bool last);

  OutputFile file_;
  std::unique_ptr<GzipWriter> gzip_;
  std::string writing_;
  /// Last, so that it waits for the writing thread before anything else is destroyed.
  std::future<void> written_;
};

}  // namespace optally::trace
