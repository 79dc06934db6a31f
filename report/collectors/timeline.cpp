#include "report/collectors/timeline.hpp"

#include <bit>
#include <utility>

namespace optally::report {
namespace {

constexpr uint32_t most_levels = 64;

Slice slice_of(Nanos start, Nanos end, TextId name, TextId owner = TextId::empty) {
  return {start, std::max(start, end), name, owner};
}

bool is_drawn(const OpenRange& range) { return range.in_scope && range.origin == RangeOrigin::recorded; }

std::string lane_title(const trace::Catalog& catalog, uint32_t process, std::string what, std::string_view name) {
  // PyTorch's names of threads start with their number.
  if (name.starts_with("thread ")) what = std::exchange(name, {});
  if (catalog.processes.size() > 1) what += " of process " + std::to_string(catalog.processes[process].pid);
  if (!name.empty()) what.append(" · ").append(name);
  return what;
}

}  // namespace

/// A range takes the first free level, which is its depth if ranges nest, and keeps them apart if they do not.
void TimelineLanes::on_range_begin(const WalkState& at, const OpenRange& range) {
  if (!is_drawn(range)) return;
  const uint32_t level = std::countr_one(used_levels_[at.thread]);
  if (level < most_levels) used_levels_[at.thread] |= uint64_t{1} << level;
  range_levels_[range.slot] = level;
}

void TimelineLanes::on_range_end(const WalkState& at, const EndedRange& ended) {
  const OpenRange& range = ended.range;
  if (!is_drawn(range)) return;
  uint32_t lane = Lanes::no_lane;
  if (const uint32_t level = range_levels_[range.slot]; level < most_levels) {
    used_levels_[at.thread] &= ~(uint64_t{1} << level);
    lane = thread_lane(at, Lane::Kind::range, level);
  }
  lanes.add(lane, slice_of(range.start, at.now, range.info.name));
}

void TimelineLanes::on_mark(const WalkState& at, const trace::Event& mark) {
  lanes.add(thread_lane(at, Lane::Kind::mark), slice_of(at.now, at.now, at.rows.intern(at.catalog.names[mark.name])));
}

void TimelineLanes::on_call(const WalkState& at, const AttributedCall& call) {
  lanes.add(call_lane(at, call.call), slice_of(call.call.start, call.call.end, at.rows.name_id(call.api)));
}

void TimelineLanes::on_record(const WalkState& at, const AttributedRecord& work) {
  const trace::GpuRecord& record = work.record;
  if (!record.timed) return;
  const auto [lane, added] = stream_lanes_.try_emplace({record.process, record.device, record.stream});
  if (added) {
    const trace::Device& device = at.catalog.devices[record.device];
    lane->second = lanes.add_lane(
        {.kind = Lane::Kind::gpu,
         .title = lane_title(at.catalog, record.process, "GPU " + std::to_string(device.ordinal), device.name),
         .level = record.stream});
  }
  const OpenRange* owner = work.op != nullptr ? work.op : work.owner;
  Slice slice = slice_of(record.start, record.end, at.rows.name_id(work.activity),
                         owner != nullptr ? owner->info.name : TextId::empty);
  if (work.call != nullptr && work.call->is_recorded())
    slice.launch = Lanes::launch_at(call_lane(at, *work.call), work.call->start);
  lanes.add(lane->second, slice);
}

uint32_t TimelineLanes::call_lane(const WalkState& at, const trace::Call& call) {
  return thread_lane(at, call.api == trace::Api::driver ? Lane::Kind::driver : Lane::Kind::runtime);
}

uint32_t TimelineLanes::thread_lane(const WalkState& at, Lane::Kind kind, uint32_t level) {
  const auto [lane, added] = thread_lanes_.try_emplace({at.thread, kind, level});
  if (added) {
    const trace::Thread& thread = at.catalog.threads[at.thread];
    lane->second = lanes.add_lane(
        {.kind = kind,
         .title = lane_title(at.catalog, thread.process, "thread " + std::to_string(thread.tid), thread.name),
         .level = level});
  }
  return lane->second;
}

}  // namespace optally::report
