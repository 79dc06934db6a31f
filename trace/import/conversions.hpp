#pragma once

#include "trace/import/repeats.hpp"

namespace optally::trace {

/// The files that a profiler keeps beside another form of the same run. They are known by their names.
std::vector<Repeat> find_conversions(std::span<const std::string> files);

}  // namespace optally::trace
