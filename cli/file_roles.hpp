#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace optally::cli {

/// The files that one command reads and writes. It throws when an output is also an input or another output, under any
/// name, since --force is not meant for those. An empty path is ignored.
class FileRoles {
 public:
  /// `role` is how the user named the file, such as "--log-file" or "the graph".
  void add_input(const std::string& role, const std::filesystem::path& path) { add({role, path, false}); }
  void add_output(const std::string& role, const std::filesystem::path& path) { add({role, path, true}); }

 private:
  struct File {
    std::string role;
    std::filesystem::path path;
    bool written = false;
    std::filesystem::path resolved;
  };

  void add(File file);

  std::vector<File> files_;
};

}  // namespace optally::cli
