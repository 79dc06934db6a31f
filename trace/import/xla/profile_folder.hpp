#pragma once

#include <filesystem>
#include <vector>

namespace optally::trace {

/// JAX and TensorFlow write each run to `LOGDIR/plugins/profile/DATE/`, and Keras adds `train/` to LOGDIR. This returns
/// the runs that lie beneath any of those folders, the latest last.
std::vector<std::filesystem::path> profile_runs_in(const std::filesystem::path& folder);

}  // namespace optally::trace
