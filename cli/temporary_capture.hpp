#pragma once

#include <filesystem>
#include <functional>

namespace optally::cli {

/// The capture of a command that was not given -o, in a folder of its own. It is removed unless it has been kept.
class TemporaryCapture {
 public:
  TemporaryCapture();
  TemporaryCapture(const TemporaryCapture&) = delete;
  ~TemporaryCapture() { remove(); }

  const std::filesystem::path& path() const { return path_; }

  /// From now on a signal that ends this process leaves the capture, and prints where. One at a time can be guarded.
  void keep_if_interrupted();
  /// Runs `report` and removes the capture. If that throws, the capture stays and its path is printed.
  void remove_after(const std::function<void()>& report);

 private:
  void remove();

  std::filesystem::path path_;
  bool guarded_ = false;
};

}  // namespace optally::cli
