#include "report/collectors/stalls.hpp"

#include <utility>

#include "report/text/naming.hpp"

namespace optally::report {
namespace {

/// A gap longer than this is more than the cost of a launch, even from Python.
constexpr Nanos long_gap = 250'000;
/// Launches are judged launch-bound in runs of this many.
constexpr int64_t launches_in_run = 16;
/// A copy of this size takes less time than starting it.
constexpr uint64_t tiny_copy_bytes = 16 << 10;

bool is_pageable(const trace::GpuRecord& record) {
  return record.source == trace::MemoryKind::pageable || record.destination == trace::MemoryKind::pageable;
}

TextId range_around(const WalkState& at, const AttributedCall& call) {
  const OpenRange* range = call.op != nullptr ? call.op : at.ranges.open_since(at.thread, at.now);
  return range != nullptr ? range->info.name : TextId::empty;
}

}  // namespace

Stalls::ApiRole Stalls::role_of(std::string_view api) {
  if (contains_any(api, {"async"})) return ApiRole::other;
  if (contains_any(api, {"free", "memrelease"})) return ApiRole::frees;
  if (contains_any(api, {"malloc", "memalloc", "hostalloc", "memcreate"})) return ApiRole::allocates;
  return waits_for_gpu(api) ? ApiRole::waits : ApiRole::other;
}

void Stalls::on_range_begin(const WalkState& at, const OpenRange& range) {
  if (range.info.marks_iteration && range.origin == RangeOrigin::recorded) ++iteration_edges_[at.process];
}

void Stalls::on_range_end(const WalkState& at, const EndedRange& ended) {
  const OpenRange& range = ended.range;
  if (range.origin != RangeOrigin::recorded) return;
  if (range.info.marks_iteration) {
    ++iteration_edges_[at.process];
  } else if (!range.info.in_run_domain) {
    consider_as_cause(at, range.info.name, range.start, at.now);
  }
}

void Stalls::on_call(const WalkState& at, const AttributedCall& call) {
  const TextId name = at.rows.name_id(call.api);
  std::optional<ApiRole>& role = roles_[call.api];
  if (!role) role = role_of(at.rows.text(name));
  if (role == ApiRole::allocates || role == ApiRole::frees) note_allocation(at, *role, call.call, name);

  const TextId range_name = range_around(at, call);
  const TextId site = range_name != TextId::empty ? range_name : name;
  if (call.first_record == nullptr) {
    consider_as_cause(at, name, call.call.start, call.call.end);
    if (role == ApiRole::waits) note_wait(at, call.call, site);
    return;
  }

  threads_[at.thread].device = call.first_record->device;
  consider_as_cause(at, name, call.call.start, std::min(call.call.end, call.idle_gap.last));
  note_launch(at, call, site);
  if (role == ApiRole::waits || is_pageable(*call.first_record)) note_wait(at, call.call, site);
  if (call.first_record->kind == trace::GpuKind::memcpy && call.records.size() == 1) note_copy(call, range_name);
}

void Stalls::on_unrecorded_launch(const WalkState& at, const AttributedCall& launch) {
  if (launch.first_record == nullptr) return;
  threads_[at.thread].device = launch.first_record->device;
  if (launch.op != nullptr) consider_as_cause(at, launch.op->info.name, launch.op->start, at.now);
  note_launch(at, launch, range_around(at, launch));
}

void Stalls::note_launch(const WalkState& at, const AttributedCall& call, TextId site) {
  Nanos work = 0;
  for (const trace::GpuRecord& record : call.records) work += length(record.start, record.end);
  explain_gap(at, call.idle_gap, work, site);
  note_late_start(at, call, site);
}

void Stalls::consider_as_cause(const WalkState& at, TextId name, Nanos start, Nanos end) {
  const std::optional<uint32_t> device = threads_[at.thread].device;
  if (!device || end <= at.queues.empty_at(*device)) return;
  const Nanos idle_since = std::max(start, at.queues.empty_at(*device));
  const Nanos idle = end - idle_since - overhead_.during(at, idle_since, end).time;
  // The innermost is the best answer, unless a range around it explains twice as much.
  IdleCause& cause = devices_[*device].cause;
  const bool encloses_cause = start <= cause.start;
  if (idle > cause.idle * (encloses_cause ? 2 : 1)) cause = {name, start, idle};
}

void Stalls::note_late_start(const WalkState& at, const AttributedCall& call, TextId site) {
  const Nanos ready = std::max(call.call.end, at.queues.empty_at(call.first_record->device));
  const Nanos late = length(ready, call.first_record->start);
  if (late >= long_gap) stalls[{StallKind::late_start, site}].merge(Occurrences::one(ready, late));
}

void Stalls::note_copy(const AttributedCall& call, TextId site) {
  const trace::GpuRecord& copy = *call.first_record;
  const Nanos duration = length(copy.start, copy.end);
  const auto bytes = static_cast<int64_t>(copy.bytes);
  if (bytes == 0) return;
  if (copy.bytes <= tiny_copy_bytes) {
    const Nanos idle_during_call = std::min(call.idle_gap.length(), length(call.call.start, call.idle_gap.last));
    stalls[{StallKind::tiny_copy, site}].merge(Occurrences::one(copy.start, duration + idle_during_call, bytes));
  } else if (is_pageable(copy)) {
    stalls[{StallKind::pageable_copy, site}].merge(Occurrences::one(copy.start, duration, bytes));
  }
}

void Stalls::note_wait(const WalkState& at, const trace::Call& call, TextId site) {
  ThreadState& thread = threads_[at.thread];
  if (!thread.device || at.queues.empty_at(*thread.device) == GpuQueues::not_started) return;
  const Nanos blocked = length(call.start, std::min(call.end, at.queues.empty_at(*thread.device)));
  const int64_t edges = iteration_edges_[at.process];
  if (blocked > thread.wait.lost_lead || thread.wait.iteration_edges != edges) thread.wait = {blocked, site, edges};
}

void Stalls::note_allocation(const WalkState& at, ApiRole role, const trace::Call& call, TextId name) {
  ThreadState& thread = threads_[at.thread];
  if (!thread.device) return;
  if (role == ApiRole::frees) thread.freed = true;
  if (role == ApiRole::allocates && thread.freed && thread.launched) {
    ++thread.allocation_rounds;
    thread.freed = thread.launched = false;
  }
  // A memory pool fills up during the first iteration, so allocations count from the second.
  const int64_t edges = iteration_edges_[at.process];
  if (edges == 0 ? thread.allocation_rounds < 2 : edges < 2) return;
  const Nanos idle = length(std::max(call.start, at.queues.empty_at(*thread.device)), call.end);
  if (idle >= thread.allocations.time) thread.allocator = name;
  thread.allocations.merge(Occurrences::one(call.start, idle));
}

void Stalls::explain_gap(const WalkState& at, Extent gap, Nanos work, TextId site) {
  ThreadState& thread = threads_[at.thread];
  DeviceState& device = devices_[*thread.device];
  Nanos idle = gap.length();
  thread.launched = true;
  device.idle += idle;

  if (const ProfilerOverhead::Found overhead = overhead_.during(at, gap.first, gap.last); overhead.time > 0) {
    idle -= overhead.time;
    stalls[{StallKind::profiler, at.rows.intern(at.catalog.names[overhead.name])}].merge(
        Occurrences::one(gap.first, overhead.time));
  }

  if (thread.allocations.count > 0) {
    // Another thread may have kept the GPU busy meanwhile.
    thread.allocations.time = std::min(thread.allocations.time, idle);
    idle -= thread.allocations.time;
    stalls[{StallKind::allocation, thread.allocator}].merge(std::exchange(thread.allocations, {}));
  }

  // A wait in an earlier iteration does not count: waiting at an iteration's end is how programs get their results.
  HostWait& wait = thread.wait;
  if (idle > 0 && wait.lost_lead > 0 && wait.iteration_edges == iteration_edges_[at.process]) {
    const Nanos lost = std::min(idle, wait.lost_lead);
    wait.lost_lead -= lost;
    stalls[{StallKind::synchronisation, wait.site}].merge({wait.counted ? 0 : 1, lost, 0, {lost, gap.first}});
    wait.counted = true;
  }

  if (idle < long_gap) {
    // A GPU's first launch has no gap before it.
    device.recent_launches.merge(Occurrences::one(std::min(gap.first, gap.last), idle, work));
    if (device.recent_launches.count == launches_in_run) end_run_of_launches(device);
    return;
  }
  end_run_of_launches(device);
  if (2.0 * device.cause.idle >= idle) {
    stalls[{StallKind::idle_during, device.cause.name}].merge(
        Occurrences::one(gap.first, idle, std::min(device.cause.idle, idle)));
  } else if (const OpenRange* range = at.ranges.open_since(at.thread, gap.last - idle / 2)) {
    stalls[{StallKind::idle_during, range->info.name}].merge(
        Occurrences::one(gap.first, idle, std::min(gap.last - range->start, idle)));
  } else {
    stalls[{StallKind::idle_before, site}].merge(Occurrences::one(gap.first, idle, idle));
  }
}

void Stalls::end_run_of_launches(DeviceState& device) {
  const Occurrences launches = std::exchange(device.recent_launches, {});
  const bool idle_exceeds_work = launches.time > launches.detail;
  if (2 * launches.count >= launches_in_run && idle_exceeds_work)
    stalls[{StallKind::launch_bound, TextId::empty}].merge(launches);
}

void Stalls::finish(const WalkState&, TraceInfo& info) {
  for (const uint32_t index : devices_.ids()) {
    end_run_of_launches(devices_[index]);
    stalls[{StallKind::empty_queue, TextId::empty}].time += devices_[index].idle;
  }
  for (auto& [key, totals] : stalls) totals.longest.start -= info.origin;
}

}  // namespace optally::report
