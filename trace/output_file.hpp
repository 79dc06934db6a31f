#pragma once

#include <filesystem>
#include <string_view>

#include "trace/descriptor.hpp"

namespace optally::trace {

/// Writes a file whole or not at all: bytes go to a file without a name, so an interrupt leaves nothing, until
/// commit(). A path that names a pipe or a device is written directly. Failures throw std::runtime_error naming the
/// file.
class OutputFile {
 public:
  /// Fails at once if the file exists and `replace` is false, or if its folder cannot be written.
  OutputFile(std::filesystem::path path, bool replace);

  /// Not buffered.
  void write(std::string_view bytes);
  /// Replaces only the file that was there at the start, and keeps its mode. If another has taken the name since, this
  /// one is kept beside it, and the error says where.
  void commit();

 private:
  void open_unnamed();
  void copy_to(const std::filesystem::path& name);
  bool take_name(const std::filesystem::path& from);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  Descriptor file_;
  /// Kept open, so that no later file can get its inode's number.
  Descriptor replaced_;
  bool direct_ = false;
};

/// Throws if `path` is an existing regular file and `replace` is false.
void refuse_to_replace(const std::filesystem::path& path, bool replace);

}  // namespace optally::trace
