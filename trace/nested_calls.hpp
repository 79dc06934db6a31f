// The CUDA runtime is built on the driver API, so a tool that traces both can record one call of the program twice:
// cudaLaunchKernel, and inside it cuLaunchKernel. Such a nested driver call is not a call of its own, and its GPU
// records belong to the runtime call. The tracer includes this header, so it uses only the standard library.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "trace/event.hpp"

namespace optally::trace {

struct ApiCallSpan {
  Nanos start = 0;
  Nanos end = 0;
  uint64_t correlation = 0;
  /// The caller's own number for the call.
  uint32_t index = 0;
  Api api = Api::runtime;
};

/// CUPTI gives a nested driver call the correlation id of its runtime call. An id of 0 is unknown.
inline bool share_correlation(uint64_t first, uint64_t second) { return first != 0 && first == second; }

/// Whether `outer` made `inner`, given that they are neighbours on one thread.
inline bool is_nested_call(const ApiCallSpan& inner, const ApiCallSpan& outer) {
  if (inner.api != Api::driver || outer.api != Api::runtime) return false;
  if (share_correlation(inner.correlation, outer.correlation)) return true;
  // With times in whole microseconds, a short call just before or after another lies on its edge, with no duration.
  const bool overlaps = inner.start < outer.end && outer.start < inner.end;
  return overlaps && outer.start <= inner.start && inner.end <= outer.end;
}

/// Finds the nested driver calls in a sequence. Each thread's calls must come in the order of some moment within them,
/// such as the start, the middle or the end, so that a runtime call and its driver calls are next to each other.
class NestedCallFinder {
 public:
  /// Calls `on_nested(inner, outer)` for each driver call that `call` shows to be nested.
  void add(uint32_t thread, const ApiCallSpan& call, auto on_nested) {
    ThreadCalls& calls = threads_[thread];
    if (call.api == Api::runtime) {
      for (; !calls.drivers.empty() && is_nested_call(calls.drivers.back(), call); calls.drivers.pop_back()) {
        on_nested(calls.drivers.back(), call);
      }
      calls.drivers.clear();
      if (!calls.runtime || call.end >= calls.runtime->end) calls.runtime = call;
    } else if (calls.runtime && is_nested_call(call, *calls.runtime)) {
      on_nested(call, *calls.runtime);
    } else {
      // A program that uses only the driver would fill memory with these, and no runtime call makes so many.
      constexpr ptrdiff_t most = 1 << 16;
      if (calls.drivers.size() == 2 * most) calls.drivers.erase(calls.drivers.begin(), calls.drivers.begin() + most);
      calls.drivers.push_back(call);
    }
  }

 private:
  struct ThreadCalls {
    /// The runtime call that ends last so far.
    std::optional<ApiCallSpan> runtime;
    /// The driver calls since the last runtime call, which the next one may turn out to have made.
    std::vector<ApiCallSpan> drivers;
  };

  std::map<uint32_t, ThreadCalls> threads_;
};

}  // namespace optally::trace
