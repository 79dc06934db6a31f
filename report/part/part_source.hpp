#pragma once

#include "report/core/options.hpp"

namespace optally::report {

/// Opens the part of an input that Scope::part selects, as a trace of its own, so that reports, diffs and exports all
/// see the same events. docs/reading-reports.md has the rules. Throws if the part is empty.
std::shared_ptr<trace::Source> open_part(const Input& input, const Scope& scope);

/// An input that opens that part.
inline Input part_of(const Input& whole, const Scope& scope) {
  return {whole.name, [whole, scope] { return open_part(whole, scope); }};
}

}  // namespace optally::report
