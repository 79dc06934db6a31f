#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/hash_map.hpp"
#include "trace/import/json_event.hpp"

namespace optally::trace {

/// The begins of a Chrome trace that wait for their ends. Edges pair in the file's order, as the format demands.
class OpenBegins {
 public:
  void add(const JsonEdge& begin) { tracks_[begin.track].push_back({begin.name, std::string(begin.text)}); }

  /// The text of the begin that `end` closes: the latest of its name on its track, or else the latest there.
  std::optional<std::string> take(const JsonEdge& end);

  /// The texts of those that no end closed, the outer before the inner.
  std::vector<std::string> take_all();

 private:
  struct Begin {
    uint64_t name;
    std::string text;
  };

  HashMap<uint64_t, std::vector<Begin>> tracks_;
};

}  // namespace optally::trace
