#pragma once

#include <map>

#include "runtime/checks/extremes.hpp"
#include "runtime/executor/executor.hpp"

namespace optally::runtime {

/// Follows NaNs and infinities through a graph, from where each starts.
class NonFiniteTracker {
 public:
  /// Looks at the weights and the inputs, which must still have their data.
  explicit NonFiniteTracker(const Graph& graph);

  /// For an iteration of the executor that was made from that graph. It reads every value that a node writes.
  Watcher watcher(const Executor& executor);

  /// Whether a value seen so far is a NaN, or could become one inside a kernel. The minus infinity of a mask is not.
  bool met_nan_risk() const { return met_nan_risk_; }

  /// Names a weight that is not finite from the start and is no mask, and the first node to read it. Else empty.
  const std::string& bad_weight() const { return bad_weight_; }

  /// Names the node at which what makes this value not finite starts. Empty if it was finite when it was last seen.
  std::string origin(ValueId id) const;

 private:
  struct NonFinite {
    Extremes range;
    std::string origin;
  };

  void note_input(const Graph& graph, const Node& node, size_t input, Extremes range);
  void note_outputs(const Executor& executor, const Node& node);

  std::map<ValueId, NonFinite> values_;
  bool met_nan_risk_ = false;
  std::string bad_weight_;
};

}  // namespace optally::runtime
