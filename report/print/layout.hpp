#pragma once

#include "report/analysis/analyse.hpp"
#include "report/core/writer.hpp"

namespace optally::report {

/// A style that is made of our tables, which every format can render.
struct Layout {
  /// Tables whose names start with this belong to it. It is empty for our own.
  std::string_view prefix;
  /// Null, or what is printed before and after the tables.
  std::string (*preface)(const ReportContext&) = nullptr;
  std::string (*closing)(const ReportContext&) = nullptr;
  /// The collectors that those two use.
  CollectorSet needs = 0;
  /// Whether each of several traces gets a report before their sum.
  bool each_trace = false;
};

/// Throws if a table or a column of the options does not exist.
void check_tables(const Layout& layout, const Options& options);

/// As report::print().
void print_tables(const Layout& layout, std::span<const Input> inputs, const Options& options, const Writer& write,
                  const Report* earlier);

}  // namespace optally::report
