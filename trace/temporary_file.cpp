#include "trace/temporary_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace optally::trace {

TemporaryFile::TemporaryFile()
    : path_(std::filesystem::temp_directory_path() / "optally-XXXXXX"), file_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (!file_.is_open()) fail();
  unlink(path_.c_str());
}

void TemporaryFile::write_at(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) fail();
    offset += written;
    size_ = std::max(size_, offset);
    bytes.remove_prefix(written);
  }
}

void TemporaryFile::read_at(uint64_t offset, std::span<char> bytes) const {
  if (pread(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes)) fail();
}

void TemporaryFile::fail() const {
  throw std::system_error(errno, std::generic_category(),
                          "cannot use the temporary file " + path_ + " (TMPDIR chooses its folder)");
}

}  // namespace optally::trace
