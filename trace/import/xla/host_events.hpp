// A profile's host events, held until the whole file is read: their meaning depends on those around them.
#pragma once

#include <deque>
#include <vector>

#include "trace/import/xla/xla_operators.hpp"

namespace optally::trace {

struct XlaHostEvent {
  /// Of events with the same times, the earlier kind is the outer.
  enum class Kind : uint8_t {
    range,
    op,
    call,
    /// The `end: NAME` that XLA's CPU runtime writes when an instruction's result is ready.
    op_end,
  };

  Nanos start = 0;
  Nanos end = 0;
  /// Calls only.
  uint64_t correlation = 0;
  /// For an instruction and its end, the instruction's own name.
  NameId name = 0;
  /// As Event::inputs.
  NameId inputs = 0;
  XlaOperatorId op = 0;
  Kind kind = Kind::range;

  bool contains(const XlaHostEvent& later) const { return later.end <= end; }
};

struct XlaThread {
  /// Index into Catalog::threads.
  uint32_t index = 0;
  std::vector<XlaHostEvent> events;

  /// By start, and the outer first.
  void sort();
};

/// What a call launched.
struct XlaLaunch {
  /// The operator of all its records. 0 if they have none, or different ones.
  XlaOperatorId op = 0;
  /// The first record's.
  NameId kernel = 0;
  /// The same for the launches of one call of an operator; 0 in releases that do not say.
  int64_t scope = 0;
};

/// By correlation id.
using XlaLaunches = HashMap<uint64_t, XlaLaunch>;

}  // namespace optally::trace
