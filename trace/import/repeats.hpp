#pragma once

#include <span>
#include <string>
#include <vector>

namespace optally::trace {

/// A file whose events are also in another. Both are indexes into the list of files.
struct Repeat {
  size_t file = 0;
  size_t original = 0;
};

/// The name with each number replaced by one sign, so that the files of a job's ranks get the same.
std::string without_numbers(std::string name);

/// The files to leave out so that no events count twice: copies, gzipped or not, and exports and merges of the others.
/// It reads on past a file's start only if another file suggests a repeat. A file that cannot be read is no repeat.
std::vector<Repeat> find_repeats(std::span<const std::string> files);

}  // namespace optally::trace
