#pragma once

#include <string>
#include <vector>

#include "trace/catalog.hpp"

namespace optally::trace {

/// Finds the files of a folder of ranks that are meant to be ranks and cannot be read, such as one that a killed
/// process left empty. `traces` look like traces and `others` do not. It takes those files out of both, and returns the
/// losses that say so. If no trace could be read, it leaves them to fail when they are opened.
Losses take_unreadable_ranks(std::vector<std::string>& traces, std::vector<std::string>& others);

}  // namespace optally::trace
