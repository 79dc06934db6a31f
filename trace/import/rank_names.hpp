#pragma once

#include <string>
#include <vector>

namespace optally::trace {

/// `traces` are the files of a folder that look like traces, and `others` the rest. This moves over those that are
/// named like the traces, such as the empty file of a killed process, so that their absence is reported.
void add_ranks_by_name(std::vector<std::string>& traces, std::vector<std::string>& others);

}  // namespace optally::trace
