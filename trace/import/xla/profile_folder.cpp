#include "trace/import/xla/profile_folder.hpp"

#include <algorithm>

namespace optally::trace {

std::vector<std::filesystem::path> profile_runs_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> runs;
  std::error_code missing;
  for (const char* inner : {"plugins/profile", "train/plugins/profile", "profile", ""}) {
    const std::filesystem::path parent = folder / inner;
    if (!std::filesystem::canonical(parent, missing).string().ends_with("/plugins/profile")) continue;
    for (const std::filesystem::directory_entry& run : std::filesystem::directory_iterator(parent, missing)) {
      // A run that was interrupted leaves its folder empty.
      if (run.is_directory(missing) && !std::filesystem::is_empty(run, missing)) runs.push_back(run);
    }
  }
  // A name is a date, from the year to the second.
  std::ranges::sort(runs, {}, &std::filesystem::path::filename);
  return runs;
}

}  // namespace optally::trace
