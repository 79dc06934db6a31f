#include "trace/normalise/lost_launches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "trace/normalise/call_roles.hpp"

namespace optally::trace {
namespace {

/// Follows one process's calls in time order.
class ProcessLaunches {
 public:
  explicit ProcessLaunches(SpillStore& store) : recordless_(store) {}

  void add_record(const HostSpan& call, const GpuRecord& record) {
    if (!record.timed) return;
    StreamTail& stream = streams_[{record.device, record.stream}];
    stream.launched = call.start;
    stream.end = record.end;
    stream.queued = record.start - call.start;
    stream.longest = std::max(stream.longest, record.end - record.start);
  }

  void add_call(const HostSpan& call, CallRole role, bool has_record) {
    switch (role) {
      case CallRole::other:
      case CallRole::memcpy:
      case CallRole::memset:
      case CallRole::wait_event:
        return;
      case CallRole::kernel_launch:
      case CallRole::graph_launch:
        return add_launch(call, has_record);
      case CallRole::begin_capture:
        // Any thread can launch into a capturing stream, as autograd's does, so this holds for the whole process.
        ++open_captures_;
        return;
      case CallRole::end_capture:
        return end_capture();
      case CallRole::device_synchronize:
        last_synchronize_ = call.start;
        return;
    }
  }

  uint64_t captured() const { return captured_; }
  uint64_t recordless() const { return recordless_.size(); }

  /// How many of the recordless launches had work that could not have finished by `trace_end`.
  uint64_t unfinished(Nanos trace_end) const {
    auto first = recordless_.end();
    for (const auto& [key, stream] : streams_) {
      // A call does not say its stream, so take each stream in turn to be that of the next recordless launch.
      const auto next = std::ranges::lower_bound(recordless_, std::max(stream.launched, last_synchronize_));
      if (next == recordless_.end()) continue;
      const Nanos time_left = trace_end - std::max(*next, stream.end);
      if (time_left <= std::max(stream.longest, stream.queued)) first = std::min(first, next);
    }
    return recordless_.end() - first;
  }

 private:
  /// The last record of a stream, and the longest.
  struct StreamTail {
    Nanos launched = 0;
    Nanos end = 0;
    Nanos queued = 0;
    Nanos longest = 0;
  };

  void add_launch(const HostSpan& call, bool has_record) {
    // Some tools list a launch twice, one inside the other, and the outer has the records.
    const HostSpan*& previous = last_launch_[call.thread];
    if (previous != nullptr && call.id == previous->id && call.end <= previous->end) return;
    previous = &call;
    if (has_record || call.id == 0) return;
    if (open_captures_ > 0) {
      ++captured_;
    } else {
      recordless_.push_back(call.start);
    }
  }

  void end_capture() {
    if (open_captures_ > 0) {
      --open_captures_;
    } else {
      // The trace began during this capture.
      captured_ += recordless_.size();
      recordless_.resize(0);
    }
  }

  /// By device and stream.
  HashMap<std::pair<uint32_t, uint32_t>, StreamTail> streams_;
  /// By thread.
  HashMap<uint32_t, const HostSpan*> last_launch_;
  /// When the launches that have no record, and were not captured, began.
  SpillVector<Nanos> recordless_;
  uint64_t captured_ = 0;
  uint64_t open_captures_ = 0;
  Nanos last_synchronize_ = INT64_MIN;
};

std::string launches_were(uint64_t count) {
  return count == 1 ? "1 launch was" : fmt::format("{} launches were", count);
}

}  // namespace

void count_lost_launches(InMemoryTrace& trace) {
  Catalog& catalog = trace.catalog();
  CallRoles roles(catalog.names);
  std::vector<ProcessLaunches> processes;
  while (processes.size() < catalog.processes.size()) processes.emplace_back(trace.store());
  bool replays_graphs = false;
  trace.each_event([&](const InMemoryTrace::OrderedEvent& event) {
    if (event.kind != EventKind::call) return;
    const HostSpan& call = trace.spans()[event.index];
    if (call.failed) return;
    const CallRole role = roles[call.name];
    ProcessLaunches& process = processes[catalog.threads[call.thread].process];
    bool has_record = false;
    trace.each_record_of(event.index, [&](const GpuRecord& record) {
      has_record = true;
      process.add_record(call, record);
    });
    process.add_call(call, role, has_record);
    replays_graphs |= role == CallRole::graph_launch;
  });

  Losses& losses = catalog.losses;
  uint64_t captured = 0;
  uint64_t unfinished = 0;
  for (const ProcessLaunches& process : processes) {
    const uint64_t own_unfinished = process.unfinished(trace.latest());
    captured += process.captured();
    unfinished += own_unfinished;
    losses.launches_without_record += process.recordless() - own_unfinished;
  }

  if (trace.records().empty() && losses.gpu_traced && losses.launches_without_record > 0) {
    note_missing_gpu_work(trace, "the file has launches but no kernels, as when CUPTI fails to start or is in use");
  } else if (trace.records().empty() && losses.gpu_traced && captured > 0) {
    note_missing_gpu_work(trace, fmt::format("{} captured into a graph, and did not run", launches_were(captured)));
  } else if (captured > 0 && !replays_graphs) {
    add_once(losses.notes, fmt::format("{} captured into a graph, and did not run: the trace has no replay of it.",
                                       launches_were(captured)));
  }
  if (unfinished > 0) {
    add_once(losses.notes, fmt::format("{} still queued or running when the trace ended, so that work is not in it.",
                                       launches_were(unfinished)));
  }
}

void note_missing_gpu_work(InMemoryTrace& trace, std::string_view why) {
  Losses& losses = trace.catalog().losses;
  const bool has_none = trace.records().empty();
  if (has_none) losses.gpu_traced = false;
  add_once(losses.notes,
           fmt::format("{}: {}.", has_none ? "GPU work was not traced" : "Part of the work is missing", why));
}

}  // namespace optally::trace
