#include "trace/export/export_file.hpp"

#include <utility>

namespace optally::trace {

ExportFile::ExportFile(const std::filesystem::path& path, bool replace, MakeGzipWriter make_gzip)
    : file_(path, replace), gzip_(path.extension() == ".gz" ? make_gzip() : nullptr) {}

void ExportFile::write_in_background(std::string& piece) {
  if (written_.valid()) written_.get();
  std::swap(piece, writing_);
  written_ = std::async(std::launch::async, [this] { write(writing_, false); });
}

void ExportFile::write(std::string_view bytes, bool last) {
  if (gzip_) {
    gzip_->write(bytes, last, file_);
  } else {
    file_.write(bytes);
  }
}

void ExportFile::commit() {
  if (written_.valid()) written_.get();
  write({}, true);
  file_.commit();
}

}  // namespace optally::trace
