#pragma once

#include <map>
#include <string>
#include <string_view>

#include "trace/catalog.hpp"

namespace optally::trace {

/// The names that a Chrome trace's metadata gives its pids and tids. They can come anywhere in the file, and also
/// describe tracks that have no events.
struct TrackNames {
  std::map<int64_t, std::string> processes;
  /// By pid and tid.
  std::map<std::pair<int64_t, int64_t>, std::string> threads;

  /// Takes the text of an event of phase `M`.
  void add(std::string_view metadata);
  /// For a catalog whose pids and tids are the file's.
  void copy_to(Catalog& catalog) const;
};

}  // namespace optally::trace
