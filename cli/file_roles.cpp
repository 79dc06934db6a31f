#include "cli/file_roles.hpp"

#include <fmt/format.h>

namespace optally::cli {

namespace fs = std::filesystem;

void FileRoles::add(File file) {
  std::error_code error;
  // Two outputs may share /dev/null.
  if (file.path.empty() || (fs::exists(file.path, error) && !fs::is_regular_file(file.path, error))) return;
  file.resolved = fs::weakly_canonical(fs::absolute(file.path), error);
  if (error) return;
  for (const File& other : files_) {
    if (!file.written && !other.written) continue;
    if (file.resolved != other.resolved && !fs::equivalent(file.path, other.path, error)) continue;
    const File& output = file.written ? file : other;
    const File& lost = file.written ? other : file;
    throw std::runtime_error(fmt::format("{} and {} name the same file, {}; one would replace the other", lost.role,
                                         output.role, lost.path.string()));
  }
  files_.push_back(std::move(file));
}

}  // namespace optally::cli
