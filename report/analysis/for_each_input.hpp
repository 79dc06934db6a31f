#pragma once

#include "report/walker/collector.hpp"
#include "trace/source.hpp"

namespace optally::report {

struct OpenedInput {
  /// Among the inputs.
  size_t index;
  /// The part of it that the options select.
  std::shared_ptr<trace::Source> source;
  /// Has the options' scope, and shows progress.
  WalkOptions walk_options;
};

/// Adds what was read from one input to the result.
using MergeInput = std::function<void()>;
using ReadInput = std::function<MergeInput(OpenedInput)>;

/// Opens and reads the inputs on several threads, and merges them one at a time, in their order. Only a few traces are
/// open at any moment. Throws the first failure, other than an UnreadableRank: the result says which of those it left
/// out.
trace::Losses for_each_input(std::span<const Input> inputs, const Options& options, const ReadInput& read);

}  // namespace optally::report
