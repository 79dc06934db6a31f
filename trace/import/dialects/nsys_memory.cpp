// What nsys records with --cuda-memory-usage, --cuda-um-gpu-page-faults and --cuda-um-cpu-page-faults.

#include <fmt/format.h>

#include <algorithm>

#include "trace/import/dialects/nsys.hpp"
#include "trace/sizes.hpp"

namespace optally::trace {
namespace {

struct MemoryEvent {
  Nanos time;
  int64_t pid;
  uint32_t correlation;
  Allocation allocation;
};

/// A device that frees a block from before the recording has no known total, only a growth.
void add_running_totals(std::vector<MemoryEvent>& events) {
  struct DeviceMemory {
    HashSet<uint64_t> blocks;
    int64_t total = 0;
    bool is_known = true;
  };
  HashMap<std::pair<int64_t, int32_t>, DeviceMemory> devices;
  std::ranges::stable_sort(events, {}, &MemoryEvent::time);
  for (auto& [time, pid, correlation, allocation] : events) {
    DeviceMemory& device = devices[{pid, allocation.device}];
    if (allocation.bytes > 0) device.blocks.insert(allocation.address);
    if (allocation.bytes < 0 && device.blocks.erase(allocation.address) == 0) device.is_known = false;
    device.total = std::clamp<int64_t>(device.total + allocation.bytes, 0, largest_tensor_bytes);
    allocation.allocated = device.total;
  }
  for (MemoryEvent& event : events) {
    if (!devices[{event.pid, event.allocation.device}].is_known) event.allocation.allocated = -1;
  }
}

}  // namespace

void read_nsys_allocations(const Database& database, InMemoryTrace& trace) {
  std::vector<MemoryEvent> events;
  // By pid and correlation id. An event does not name its thread, and is in an operator only through its call.
  HashMap<std::pair<int64_t, uint64_t>, std::optional<HostSpan>> calls;
  database.each(
      "CUDA_GPU_MEMORY_USAGE_EVENTS",
      {"start", "globalPid", "correlationId?", "deviceId", "address?", "bytes", "memKind", "memoryOperationType"},
      [&](Row row) {
        constexpr int64_t pinned = 1;
        constexpr int64_t deallocation = 1;
        MemoryEvent event{row.integer(), pid_of(row.integer()), static_cast<uint32_t>(row.integer())};
        Allocation& allocation = event.allocation;
        allocation.device = static_cast<uint16_t>(row.integer());
        allocation.address = row.integer();
        allocation.bytes = std::clamp<int64_t>(row.integer(), 0, largest_tensor_bytes);
        if (row.integer() <= pinned) allocation.device = Allocation::on_host;
        if (row.integer() == deallocation) allocation.bytes = -allocation.bytes;
        if (event.correlation != 0) calls.try_emplace({event.pid, event.correlation});
        events.push_back(event);
      });
  if (events.empty()) return;
  add_running_totals(events);

  const Catalog& catalog = trace.catalog();
  for (const HostSpan& span : trace.spans()) {
    if (span.kind != EventKind::call) continue;
    const auto call = calls.find({catalog.processes[catalog.threads[span.thread].process].pid, span.id});
    if (call != calls.end()) call->second = span;
  }
  for (const MemoryEvent& event : events) {
    if (const std::optional<HostSpan>& call = calls[{event.pid, event.correlation}]) {
      trace.add(std::clamp(event.time, call->start, call->end), call->thread, event.allocation);
    } else {
      // Such as a module's variables. It may have been any thread, so it gets one that has no ranges.
      trace.add(event.time, trace.thread(event.pid, 0), event.allocation);
    }
  }
}

void read_nsys_page_faults(const Database& database, InMemoryTrace& trace) {
  Catalog& catalog = trace.catalog();
  // Faults are not a thread's, so they get tracks of their own, with ids that no thread has.
  constexpr int64_t cpu_track = int64_t{1} << 24;
  const auto add = [&](HostSpan span, int64_t pid, int64_t track, std::string_view name) {
    span.thread = trace.thread(pid, track);
    span.name = catalog.names.intern(name);
    span.domain = catalog.names.intern("unified memory");
    std::string& track_name = catalog.threads[span.thread].name;
    if (track_name.empty())
      track_name = track == cpu_track ? "CPU page faults" : fmt::format("GPU {} page faults", track - cpu_track - 1);
    trace.add(span);
  };

  uint64_t gpu_faults = 0;
  double milliseconds = 0;
  database.each("CUDA_UM_GPU_PAGE_FAULT_EVENTS", {"start", "end", "globalPid", "deviceId", "numberOfPageFaults?"},
                [&](Row row) {
                  const HostSpan group{.start = row.integer(), .end = row.integer(), .begin_flags = flag::start_end};
                  const int64_t pid = pid_of(row.integer());
                  add(group, pid, cpu_track + 1 + static_cast<uint16_t>(row.integer()), "GPU page fault group");
                  gpu_faults += static_cast<uint32_t>(row.integer(1));
                  milliseconds += std::max<Nanos>(group.end - group.start, 0) / 1e6;
                });
  uint64_t cpu_faults = 0;
  database.each("CUDA_UM_CPU_PAGE_FAULT_EVENTS", {"start", "globalPid"}, [&](Row row) {
    const Nanos time = row.integer();
    add({.start = time, .end = time, .kind = EventKind::mark}, pid_of(row.integer()), cpu_track, "CPU page fault");
    ++cpu_faults;
  });
  if (gpu_faults + cpu_faults == 0) return;
  add_once(catalog.losses.notes,
           fmt::format("Page faults in unified memory: {} on GPUs, which took {:.3f} ms to serve, and {} on the CPU. "
                       "cudaMemPrefetchAsync avoids them.",
                       gpu_faults, milliseconds, cpu_faults));
}

}  // namespace optally::trace
