#pragma once

#include <algorithm>
#include <cctype>
#include <string>

namespace optally::runtime {

inline std::string lower_case(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

/// Whether the name of an input or a dimension has one of these lower-case words in it, in any case.
inline bool mentions(const std::string& name, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

}  // namespace optally::runtime
