// The options of reports as users type them. The command and the Python package both parse them here.
#pragma once

#include "report/core/options.hpp"

namespace optally::report {

/// Applies an option such as `--steps` to `options`. One that is repeatable adds to the earlier values. Throws, naming
/// the option, if the text does not suit it. Names of tables, formats and the like are left for check().
void set_option(Options& options, std::string_view name, const std::string& text);

/// The value of `--fail-above`.
double parse_percent(std::string_view text);

/// Finds a regular expression in RE2's syntax anywhere in a name, in linear time. Throws, naming `option`, if it is not
/// one.
Matcher compile_pattern(std::string_view option, const std::string& pattern);

}  // namespace optally::report
