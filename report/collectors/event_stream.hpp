#pragma once

#include <functional>

#include "report/walker/collector.hpp"

namespace optally::report {

/// What a table of events has a row for.
enum class EventRows : uint8_t { records, calls, ranges };

/// An API call, a GPU record or a call of a range, with what it was attributed to.
struct AttributedEvent {
  const WalkState& at;
  /// The first reported moment of its trace.
  Nanos origin;
  std::optional<int64_t> iteration;
  std::string_view name;
  /// False for a record whose call is not in the trace, which has no ranges either.
  bool has_thread = true;

  /// Of a call, and of a record that has one.
  const trace::Call* call = nullptr;
  /// Of a record.
  const trace::GpuRecord* record = nullptr;
  ActivityId activity{};
  /// Of a range.
  const EndedRange* ended = nullptr;

  /// The innermost range around it, and the operator that it is or belongs to. Either may be null.
  const OpenRange* owner = nullptr;
  const OpenRange* op = nullptr;

  const trace::Process& process() const { return at.catalog.processes[at.process]; }
  ModuleId module() const { return has_thread ? at.code.place(at.thread).module : ModuleId::none; }
};

/// Keeps no events, and passes each on: calls and records in the order of the calls, and ranges as they end.
class EventStream final : public Collector {
 public:
  using Visit = std::function<void(const AttributedEvent&)>;

  /// `info` is from an earlier walk through the same trace.
  EventStream(const TraceInfo& info, EventRows rows, const Visit& visit) : info_(info), rows_(rows), visit_(visit) {}

  void on_iteration_begin(const WalkState& at) override;
  void on_iteration_end(const WalkState& at, const Iteration&) override;
  void on_range_begin(const WalkState& at, const OpenRange& range) override;
  void on_range_end(const WalkState& at, const EndedRange& ended) override;
  void on_call(const WalkState& at, const AttributedCall& call) override;
  void on_record(const WalkState& at, const AttributedRecord& work) override;

 private:
  struct ProcessIterations {
    int64_t begun = 0;
    int64_t whole = 0;
    /// As Iteration::index, while a whole one is running.
    std::optional<int64_t> current;
  };

  const TraceInfo& info_;
  EventRows rows_;
  const Visit& visit_;
  IdVector<uint32_t, ProcessIterations> iterations_;
  /// By OpenRange::slot, the iteration in which it began.
  IdVector<uint32_t, std::optional<int64_t>> began_in_;
};

}  // namespace optally::report
