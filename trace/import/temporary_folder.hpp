#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace optally::trace {

/// A private folder in TMPDIR. It is removed with this object, or by a child process if this one is killed first.
class TemporaryFolder {
 public:
  /// `names` are the files that it may come to hold. The object must not outlive the thread that makes it.
  explicit TemporaryFolder(const std::vector<std::string>& names);
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  pid_t remover_ = -1;
};

}  // namespace optally::trace
