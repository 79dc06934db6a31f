#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace optally::cli {

/// `folder / name` as a pattern, in which only `name` expands.
std::string pattern_in(const std::filesystem::path& folder, const std::string& name);

/// The regular files that a process on any host, with any environment, could have made of a pattern.
std::vector<std::filesystem::path> files_matching(const std::string& pattern);

/// Throws if a program that is launched now would find the name of a capture taken, as far as that can be known.
void refuse_taken_names(const std::string& pattern, bool replace);

}  // namespace optally::cli
