// One damaged rank in a folder costs that rank, and not the report on the others.
#pragma once

#include <fmt/format.h>

#include <span>
#include <stdexcept>

#include "trace/catalog.hpp"

namespace optally::report {

/// What Input::open throws for a rank of a folder. Where nothing catches it, it is an error like any other.
struct UnreadableRank : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a result lacks without these ranks. Throws the first if they are all of its inputs.
inline trace::Losses losses_without(std::span<const UnreadableRank> ranks, size_t inputs) {
  if (ranks.empty()) return {};
  if (ranks.size() == inputs) throw std::runtime_error(ranks.front().what());
  const std::string note = fmt::format("{} of the {} ranks cannot be read, and {} left out: {}.", ranks.size(), inputs,
                                       ranks.size() == 1 ? "is" : "are", ranks.front().what());
  return {.complete = false, .notes = {note}};
}

}  // namespace optally::report
