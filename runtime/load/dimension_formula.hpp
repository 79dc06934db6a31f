#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace optally::runtime {

/// Works out a dimension's name as integer arithmetic: numbers, names, parentheses, +, -, *, and / or // rounding down.
/// Nothing if it is no such formula, if `size_of` lacks one of its names, or if it overflows or divides by zero.
std::optional<int64_t> evaluate_formula(std::string_view formula,
                                        const std::function<std::optional<int64_t>(const std::string&)>& size_of);

}  // namespace optally::runtime
