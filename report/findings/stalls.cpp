#include "report/findings/stalls.hpp"

#include "report/naming.hpp"

namespace optally::report {
namespace {

using trace::GpuRecord;

/// Work that starts this soon after its call returns had nothing else to wait for.
constexpr Nanos prompt_start = 30'000;
/// A gap longer than this is more than the cost of a launch, even from Python.
constexpr Nanos long_gap = 250'000;
constexpr int64_t stretch_launches = 16;
/// A copy of this size takes less time than starting it.
constexpr uint64_t tiny_bytes = 16 << 10;

bool is_pageable(const GpuRecord& record) {
  return record.source == trace::MemoryKind::pageable || record.destination == trace::MemoryKind::pageable;
}

}  // namespace

Stalls::Stalls(const trace::Catalog& catalog, OpenRanges& ranges, Profile& profile)
    : catalog_(catalog),
      ranges_(ranges),
      profile_(profile),
      devices_(catalog.devices.size()),
      crossings_(catalog.processes.size()) {}

void Stalls::add_role() {
  const std::string_view name = profile_.api_name(roles_.size());
  Role& role = roles_.emplace_back(Role::other);
  if (mentions(name, {"async"})) return;
  if (mentions(name, {"synchronize"})) role = Role::waits;
  if (mentions(name, {"memcpy"})) role = Role::copies_and_waits;
  if (mentions(name, {"malloc", "memalloc", "hostalloc", "memcreate"})) role = Role::allocates;
  if (mentions(name, {"free", "memrelease"})) role = Role::frees;
}

void Stalls::add(Sign sign, trace::NameId site, const Symptom& symptom) {
  profile_.symptoms.at({static_cast<uint32_t>(sign), site}).merge(symptom);
}

Extent Stalls::call(uint32_t thread, uint32_t api, const trace::Call& call, std::span<const GpuRecord> records,
                    trace::NameId site) {
  while (roles_.size() <= api) add_role();
  const Role role = roles_[api];
  const trace::NameId name = profile_.api.key(api).first;
  if (role == Role::allocates || role == Role::frees) allocate(thread, role, call, name);

  const GpuRecord* first = nullptr;
  Nanos work = 0;
  for (const GpuRecord& record : records) {
    if (record.timed && (first == nullptr || record.start < first->start)) first = &record;
    work += length(record.start, record.end);
  }
  const trace::NameId place = site != 0 ? site : name;
  const bool blocks =
      role == Role::waits || role == Role::copies_and_waits || (first != nullptr && is_pageable(*first));
  if (first == nullptr) {
    suspect(thread, name, call.start, call.end);
    if (blocks) wait(thread, call, place);
    return {};
  }

  threads_[thread].device = first->device;
  // Work that starts late was held up by another stream, and later launches may fill that part of the gap.
  const Extent gap{devices_[first->device].busy_until,
                   first->start - call.end < prompt_start ? first->start : call.end};
  suspect(thread, name, call.start, std::min(call.end, gap.last));
  explain(thread, gap, work, place);
  if (blocks) wait(thread, call, place);
  if (first->kind == trace::GpuKind::memcpy && records.size() == 1 && first->bytes > 0) {
    const auto bytes = static_cast<int64_t>(first->bytes);
    if (first->bytes <= tiny_bytes) {
      add(Sign::tiny_copy, site, {1, work + std::min(gap.length(), length(call.start, gap.last)), bytes});
    } else if (is_pageable(*first)) {
      add(Sign::pageable_copy, site, {1, work, bytes});
    }
  }
  for (const GpuRecord& record : records) pass_over(record);
  return gap;
}

void Stalls::pass_over(const GpuRecord& record) {
  if (!record.timed) return;
  Device& device = devices_[record.device];
  device.busy_until = std::exchange(device.started, true) ? std::max(device.busy_until, record.end) : record.end;
  device.suspect = {};
}

void Stalls::enter_scope(Nanos now) {
  for (Device& device : devices_) {
    if (device.started) device.busy_until = std::max(device.busy_until, now);
  }
}

void Stalls::wait(uint32_t thread, const trace::Call& call, trace::NameId site) {
  Thread& state = threads_[thread];
  if (state.device == none || !devices_[state.device].started) return;
  const Nanos blocked = length(call.start, std::min(call.end, devices_[state.device].busy_until));
  if (blocked <= state.lost_lead && state.wait_crossings == crossings(thread)) return;
  state.lost_lead = blocked;
  state.wait_site = site;
  state.wait_crossings = crossings(thread);
  state.wait_counted = false;
}

void Stalls::allocate(uint32_t thread, Role role, const trace::Call& call, trace::NameId name) {
  Thread& state = threads_[thread];
  if (state.device == none) return;
  if (role == Role::frees) state.freed = true;
  if (role == Role::allocates && state.freed && state.launched) {
    ++state.rounds;
    state.freed = state.launched = false;
  }
  // A pool fills up during the first iteration.
  if (crossings(thread) == 0 ? state.rounds < 2 : crossings(thread) < 2) return;
  const Nanos idle = length(std::max(call.start, devices_[state.device].busy_until), call.end);
  if (idle >= state.allocations.time) state.allocator = name;
  state.allocations.merge({1, idle});
}

void Stalls::explain(uint32_t thread, Extent gap, Nanos work, trace::NameId site) {
  Thread& state = threads_[thread];
  Device& device = devices_[state.device];
  Nanos idle = gap.length();
  state.launched = true;
  device.starved += idle;
  if (state.allocations.count > 0) {
    // Another thread may have kept the GPU busy meanwhile.
    state.allocations.time = std::min(state.allocations.time, idle);
    idle -= state.allocations.time;
    add(Sign::allocation, state.allocator, std::exchange(state.allocations, {}));
  }
  // A wait at the end of an iteration is how programs get their results.
  if (idle > 0 && state.lost_lead > 0 && state.wait_crossings == crossings(thread)) {
    const Nanos lost = std::min(idle, state.lost_lead);
    state.lost_lead -= lost;
    add(Sign::synchronisation, state.wait_site, {!std::exchange(state.wait_counted, true), lost});
  }
  if (idle < long_gap) {
    device.stretch.merge({1, idle, work});
    if (device.stretch.count == stretch_launches) end_stretch(device);
    return;
  }
  end_stretch(device);
  if (2.0 * device.suspect.idle >= idle) {
    add(Sign::idle_during, device.suspect.name, {1, idle, std::min(device.suspect.idle, idle)});
  } else if (const OpenRange* range = ranges_.open_since(thread, gap.last - idle / 2)) {
    add(Sign::idle_during, profile_.labels.key(range->meaning.label).second,
        {1, idle, std::min(gap.last - range->start, idle)});
  } else {
    add(Sign::idle_before, site, {1, idle, idle});
  }
}

void Stalls::end_stretch(Device& device) {
  const Symptom stretch = std::exchange(device.stretch, {});
  if (2 * stretch.count >= stretch_launches && stretch.time > stretch.amount) add(Sign::launch_bound, 0, stretch);
}

void Stalls::finish() {
  for (Device& device : devices_) {
    end_stretch(device);
    add(Sign::starved, 0, {.time = device.starved});
  }
}

}  // namespace optally::report
