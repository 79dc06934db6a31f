#pragma once

#include <optional>

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// Finds the API call that a GPU record belongs to, by its process and correlation id.
class CallIndex {
 public:
  struct Entry {
    uint64_t correlation;
    uint32_t process;
    /// Index into InMemoryTrace::spans().
    uint32_t span;
  };

  /// Without `per_process`, it is for records whose process is InMemoryTrace::any_process.
  CallIndex(const InMemoryTrace& trace, bool per_process);

  /// It is quickest if each record's id is near the one before.
  std::optional<Entry> find(const GpuRecord& record);
  /// The process of the call with the lowest id.
  std::optional<uint32_t> first_process() const;

 private:
  std::pair<uint64_t, uint32_t> key(const Entry& call) const {
    return {call.correlation, per_process_ ? call.process : InMemoryTrace::any_process};
  }
  /// The first entry for which `is_before` is false.
  size_t search_from(size_t hint, auto is_before) const;

  const SpillVector<HostSpan>& spans_;
  bool per_process_;
  /// By key, and then by start.
  SpillVector<Entry> calls_;
  size_t last_found_ = 0;
};

}  // namespace optally::trace
