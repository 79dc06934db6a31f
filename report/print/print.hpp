#pragma once

#include "report/core/options.hpp"
#include "report/core/writer.hpp"

namespace optally::report {

class Report;

/// For help texts.
std::vector<std::string_view> table_names();
std::vector<std::string_view> style_names();
std::vector<std::string_view> format_names();

/// Throws std::runtime_error, listing the right names, if a format, style, table, column or phase does not exist.
void check(const Options& options);

/// Reports on the sum of the inputs. The options must have passed check(). `earlier` may be an analysis of the
/// same inputs with the same scope, to be reused.
void print(std::span<const Input> inputs, const Options& options, const Writer& write, const Report* earlier = nullptr);

}  // namespace optally::report
