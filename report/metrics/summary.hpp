#pragma once

#include <string>
#include <vector>

#include "report/collectors/profile.hpp"
#include "report/metrics/range_totals.hpp"

namespace optally::report {

/// The totals of a whole profile, which add up: operators + other - overlap + idle = available.
/// They are GPU times, or host times if Profile::on_host().
struct Summary {
  static constexpr CollectorSet needs = collectors<ActivityTotals, ApiTotals, DeviceTotals, GraphAssignments,
                                                   IterationTotals, OperatorTotals, PassTotals, Unattributed>;

  explicit Summary(const Profile& profile);

  /// Such as `2 x NVIDIA H100`. Empty if the trace does not say.
  std::string device;
  /// Of `optally run`, such as `bert.onnx, fp16, optimized, training`. Empty for other traces.
  std::string setup;
  /// Whether there is a backward pass.
  bool trains = false;
  /// Whether the program assigned ranges to the nodes of its graph.
  bool has_graph = false;
  /// Whether it trains without marking its optimiser, so that any update counts as forward.
  bool lacks_optimiser = false;

  Nanos gpu = 0;
  Nanos gpu_busy = 0;
  Nanos gpu_span = 0;
  int64_t gpu_calls = 0;
  int64_t untimed_records = 0;
  Nanos api = 0;

  /// The wall time, once for each GPU.
  Nanos available = 0;
  Nanos operators = 0;
  Nanos other = 0;
  Nanos overlap = 0;
  Nanos idle = 0;
  /// What the shares of operators are of.
  Nanos whole = 0;

  /// A trace with none is one iteration.
  int64_t iterations = 1;
  std::vector<std::string> warnings;
  /// Those that get no rows in `range_gpu` and `range_api`.
  RangeSet unlisted_ranges;

  /// Rounded to the nearest nanosecond.
  Nanos per_iteration(Nanos total) const { return (total + iterations / 2) / iterations; }
};

}  // namespace optally::report
