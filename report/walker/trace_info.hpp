#pragma once

#include <optional>
#include <set>
#include <string>

#include "report/core/stats.hpp"
#include "trace/merge_rules.hpp"

namespace optally::report {

/// What holds for a whole trace, or for the sum of several.
struct TraceInfo {
  int64_t traces = 0;
  /// The first and the last reported moment of a single trace, on its own clock.
  Nanos origin = 0;
  Nanos end = 0;
  /// From the first reported event to the last, without the phases that are not reported.
  Nanos wall = 0;
  /// The iterations of a single trace that are not whole, by process and by position among all of that process's.
  std::set<std::pair<uint32_t, int64_t>> cut_iterations;
  trace::Properties properties;
  trace::Losses losses;

  /// Empty if it is not set.
  std::string_view property(std::string_view key) const;
  std::optional<int64_t> number(std::string_view key) const;
  /// The property `memory.WHAT`, in bytes.
  std::optional<int64_t> memory(std::string_view what) const { return number("memory." + std::string(what)); }

  /// Whether it is of `optally run`.
  bool is_run() const { return !property("backend").empty(); }
  bool ran_on_cpu() const { return property("backend") == "cpu"; }
  /// Whether it is a part of a trace, as `--steps` and the like select.
  bool is_part() const { return !property("selection").empty(); }
  bool optimized() const { return property("optimized") == "1"; }

  /// Adds a sentence to the report's warnings, unless it is there.
  void warn(const std::string& sentence) { trace::add_once(losses.notes, sentence); }

  void merge(const TraceInfo& other);
};

}  // namespace optally::report
