#pragma once

#include "report/core/options.hpp"

namespace optally::report {

/// Writes the parts of the inputs that Options::scope selects as one Chrome trace, and warns if one is incomplete.
void export_inputs(std::span<const Input> inputs, const Options& options, const std::string& output, bool replace);

}  // namespace optally::report
