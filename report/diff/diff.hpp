#pragma once

#include "report/core/options.hpp"
#include "report/core/writer.hpp"

namespace optally::report::diff {

struct Settings {
  /// A total, or a row with over 1% of the time, that is confidently slower by more percent than this is a regression.
  std::optional<double> fail_above;
  bool allow_different_devices = false;
};

struct Comparison;

/// For help texts.
std::vector<std::string_view> table_names();

/// As report::check(), for the tables of a diff.
void check(const Options& options);

/// Compares the first `old_runs` inputs with the rest, and returns the number of regressions. Neither side is empty.
int64_t print(std::span<const Input> inputs, size_t old_runs, const Options& options, const Settings& settings,
              const Writer& write);

/// Prints what compare() found.
void print(const Comparison& comparison, const Options& options, const Settings& settings, const Writer& write);

}  // namespace optally::report::diff
