#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "trace/catalog.hpp"

namespace optally::trace {

/// Passes on a warning that a profiler stored in its file. Only the first few are kept, each as one short line, so that
/// they leave room for the report.
inline void add_profilers_warning(Losses& losses, std::string_view profiler, std::string_view text) {
  constexpr int most_warnings = 5;
  constexpr size_t longest = 300;
  const std::string prefix = fmt::format("{} warned: ", profiler);
  std::string line(text.substr(0, std::min(text.find_last_not_of(". \n") + 1, longest)));
  if (line.empty()) return;
  std::ranges::replace(line, '\n', ' ');
  const std::string note = prefix + line + (text.size() > longest + 1 ? "..." : line.ends_with('?') ? "" : ".");
  if (std::ranges::count(losses.notes, note) > 0) return;
  const auto is_warning = [&](const std::string& other) { return other.starts_with(prefix); };
  add_once(losses.notes, std::ranges::count_if(losses.notes, is_warning) < most_warnings
                             ? note
                             : fmt::format("{} gave more warnings than are shown here.", profiler));
}

}  // namespace optally::trace
