#pragma once

#include <string>

namespace optally::cli {

struct CuptiTrial {
  bool found = false;
  /// The library that the tracer would use, or why there is none.
  std::string text;
};

/// Subscribes to CUPTI in a child process, since a CUPTI that cannot start may crash or hang. Call it before this
/// process initialises CUDA, which does not survive a fork.
CuptiTrial try_cupti_in_child();

}  // namespace optally::cli
