#include "report/collectors/allocators.hpp"

namespace optally::report {

void Allocators::Device::change_count(uint32_t group, int64_t change) {
  LiveGroup& live = groups.begin()[group].second;
  if (std::exchange(live.peak, peaks) != peaks) live.count_at_peak = live.count;
  live.count += change;
}

void Allocators::Device::forget_blocks() {
  for (const auto& [address, group] : std::exchange(blocks, {})) change_count(group, -1);
}

Allocators::Device& Allocators::device_of(const WalkState& at, const trace::Allocation& allocation) {
  const auto [entry, added] = devices_.try_emplace({at.process, allocation.device});
  Device& device = entry->second;
  if (!added) return device;
  const trace::Process& process = at.catalog.processes[at.process];
  device.use = {.device = allocation.device, .pid = process.pid, .rank = process.rank, .peak_time = at.now};
  device.first_used = at.now;
  if (allocation.allocated >= 0) {
    device.allocated = device.use.peak = std::max<int64_t>(allocation.allocated - allocation.bytes, 0);
    device.use.before_trace = device.allocated;
  }
  return device;
}

void Allocators::on_allocation(const WalkState& at, const AttributedAllocation& event) {
  const trace::Allocation& allocation = event.allocation;
  // PyTorch reports shared memory, such as a DataLoader's batches, with a total of 0, and counts it in no later total.
  const bool may_be_shared = allocation.device == trace::Allocation::on_host && allocation.allocated == 0;
  if (may_be_shared && allocation.bytes > 0) return;
  Device& device = device_of(at, allocation);
  const int64_t expected = device.allocated + allocation.bytes;
  if (may_be_shared && expected != 0) return;
  device.allocated = allocation.allocated >= 0 ? allocation.allocated : expected;
  // Between the selected parts of a trace, any block may have been freed.
  if (device.allocated != expected && at.scope.is_part()) device.forget_blocks();

  const BlockGroup block{at.code.place(at.thread).module, event.op != nullptr ? event.op->info.name : TextId::empty,
                         allocation.bytes, 1};
  if (allocation.bytes > 0 && allocation.address != 0) {
    const auto group = device.groups.try_emplace({block.module, block.op, block.bytes}).first;
    const auto position = static_cast<uint32_t>(group - device.groups.begin());
    device.blocks[allocation.address] = position;
    device.change_count(position, 1);
  } else if (const auto freed = device.blocks.find(allocation.address); freed != device.blocks.end()) {
    device.change_count(freed->second, -1);
    device.blocks.erase(freed);
  }

  AllocatorUse& use = device.use;
  if (device.allocated > use.peak) {
    use.peak = device.allocated;
    use.peak_time = at.now;
    use.at_peak = block;
    ++device.peaks;
  }
  // PyTorch gives 0 where there is no pool to reserve.
  const int64_t reserved = allocation.reserved > 0 ? allocation.reserved : -1;
  if (reserved > use.peak_reserved.value_or(0)) use.peak_reserved = reserved;
  device.timeline.add({at.now, device.allocated, reserved});
}

void Allocators::finish(const WalkState&, TraceInfo& info) {
  // Processes may have come one after another.
  std::vector<Device> in_order;
  for (auto& [key, device] : devices_) in_order.push_back(std::move(device));
  std::ranges::stable_sort(in_order, {}, &Device::first_used);
  for (Device& device : in_order) {
    AllocatorUse& use = allocators.emplace_back(std::move(device.use));
    use.peak_time = length(info.origin, use.peak_time);
    use.timeline = device.timeline.points();
    for (MemoryTimeline::Point& point : use.timeline) point.time = length(info.origin, point.time);
    for (const auto& [group, live] : device.groups) {
      const auto [module, op, bytes] = group;
      const int64_t count = live.peak == device.peaks ? live.count_at_peak : live.count;
      if (count > 0) use.alive.push_back({module, op, bytes, count});
    }
  }
  devices_ = {};
}

void Allocators::merge(const Allocators& other, const IdMapping& ids) {
  const auto map_ids = [&](BlockGroup& group) {
    group.module = ids(group.module);
    group.op = ids(group.op);
  };
  for (const AllocatorUse& theirs : other.allocators) {
    AllocatorUse& use = allocators.emplace_back(theirs);
    map_ids(use.at_peak);
    std::ranges::for_each(use.alive, map_ids);
  }
}

}  // namespace optally::report
