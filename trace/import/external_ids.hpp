#pragma once

#include <vector>

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// PyTorch sometimes writes API calls under another id for their thread than it writes operators under. Such a call's
/// `External id` still names its operator. That id is not trusted further, since some releases fill it with the
/// correlation id: the call's thread must have no ranges, and the operator must be open during the call.
class ExternalIds {
 public:
  explicit ExternalIds(SpillStore& store) : calls_(store) {}

  /// `index` is the span's in the trace. A range's HostSpan::id is its external id.
  void add(const HostSpan& span, uint32_t index, uint64_t external_id) {
    if (span.thread >= has_ranges_.size()) has_ranges_.resize(span.thread + 1);
    if (span.kind != EventKind::call) {
      has_ranges_[span.thread] = 1;
    } else if (has_ranges_[span.thread] == 0 && external_id != 0) {
      calls_.push_back({index, external_id});
    }
  }

  /// Moves each such call to its operator's thread.
  void move_calls(InMemoryTrace& trace);

 private:
  struct StrayCall {
    uint32_t span;
    uint64_t external_id;
  };

  /// By thread.
  std::vector<uint8_t> has_ranges_;
  /// PyTorch writes operators first, so there are usually few.
  SpillVector<StrayCall> calls_;
};

}  // namespace optally::trace
