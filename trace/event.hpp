#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "trace/names.hpp"

namespace optally::trace {

using Nanos = int64_t;

/// `graph` is a whole CUDA graph launch, from tools that did not trace its nodes.
enum class GpuKind : uint8_t { kernel, memcpy, memset, graph };

/// Numbered as CUPTI numbers them. H is the host, D a device, A a CUDA array and P a peer device.
enum class CopyKind : uint8_t {
  unknown,
  h_to_d,
  d_to_h,
  h_to_a,
  a_to_h,
  a_to_a,
  a_to_d,
  d_to_a,
  d_to_d,
  h_to_h,
  p_to_p
};

/// Numbered as CUPTI numbers them.
enum class MemoryKind : uint8_t { unknown, pageable, pinned, device, array, managed, device_static, managed_static };

/// One piece of work that ran on a GPU. Fields that the source does not give are 0.
struct GpuRecord {
  /// Both 0 if `timed` is false.
  Nanos start = 0;
  Nanos end = 0;
  uint64_t correlation = 0;
  uint64_t bytes = 0;
  /// Kernels only. Copies and memsets are named after `kind` and `copy`.
  NameId name = 0;
  /// Indexes into Catalog::processes and Catalog::devices.
  uint32_t process = 0;
  uint32_t device = 0;
  uint32_t context = 0;
  uint32_t stream = 0;
  /// For a node replayed from a CUDA graph, the innermost range open at capture: an index into Catalog::captured.
  uint32_t captured = 0;
  /// For a kernel that communicates, an index into Catalog::collectives.
  uint32_t collective = 0;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_bytes = 0;
  uint16_t registers = 0;
  GpuKind kind = GpuKind::kernel;
  CopyKind copy = CopyKind::unknown;
  MemoryKind source = MemoryKind::unknown;
  MemoryKind destination = MemoryKind::unknown;
  /// False where the tool could not time the work. Such a record counts as a call and has no duration.
  bool timed = true;
  /// A `memcpy` in which the driver moved pages of unified memory. Page faults cause most, and those have no call.
  bool migration = false;
};

enum class Api : uint8_t { runtime, driver };

/// One CUDA API call, with the GPU records that share its correlation id.
struct Call {
  Nanos start = 0;
  Nanos end = 0;
  uint64_t correlation = 0;
  /// As recorded, so it may end in a suffix such as `_v7000`.
  NameId name = 0;
  /// Its records are Batch::records[first_record, first_record + record_count).
  uint32_t first_record = 0;
  uint32_t record_count = 0;
  Api api = Api::runtime;

  /// False for a launch that only puts work inside a range, where the profiler names the work's operator and records no
  /// calls. It has no name and no duration, and is in no table of calls.
  bool is_recorded() const { return name != 0; }
};

/// A block of memory that a framework's allocator handed out or took back.
struct Allocation {
  /// Negative for a block that is freed.
  int64_t bytes = 0;
  /// 0 if the trace does not say.
  uint64_t address = 0;
  /// The allocator's totals for the device afterwards; -1 if the trace does not say.
  int64_t allocated = -1;
  int64_t reserved = -1;
  /// The GPU's ordinal in the process, or `on_host`.
  int32_t device = on_host;

  static constexpr int32_t on_host = -1;
};

/// What ties one of PyTorch's backward functions to the forward operator that made it. Each thread numbers the autograd
/// nodes that it creates, and an operator carries the number that its thread would give next.
struct AutogradLink {
  /// PyTorch's sequence number plus one, in 32 bits; 0 if there is none.
  uint32_t sequence = 0;
  /// 0 for a forward operator. For a backward function, PyTorch's own number for the forward thread, which counts from
  /// 1 and is not its id in the trace.
  uint32_t forward_thread = 0;
};

enum class EventKind : uint8_t {
  range_begin,
  range_end,
  mark,
  /// `index` is into Batch::calls.
  call,
  /// `index` is into Batch::allocations.
  allocation,
  /// A GPU record whose call is not in the trace. `index` is into Batch::records; `thread` means nothing.
  orphan,
};

/// Bits of Event::flags.
namespace flag {
/// On a begin: a start/end range, which need not nest and may end on another thread.
inline constexpr uint8_t start_end = 1;
/// On a begin: the source knows this range to be a framework's own (a Kineto `cpu_op`), not a user's annotation.
inline constexpr uint8_t framework = 2;
/// On a begin or an end: the range runs past the edge of the recording, and this is that edge.
inline constexpr uint8_t clipped = 4;
/// On an end: the program never closed the range, and this is the last moment known of its thread or process.
inline constexpr uint8_t unclosed = 8;
}  // namespace flag

struct Event {
  /// For a call, a moment between its start and end that places it among its thread's ranges.
  Nanos time = 0;
  /// Index into Catalog::threads. A range's end names the thread that began it.
  uint32_t thread = 0;
  /// Begins and marks only. The default domain is 0.
  NameId name = 0;
  NameId domain = 0;
  /// For a begin and its end, a small number that no other open range in the trace has.
  uint32_t index = 0;
  EventKind kind = EventKind::mark;
  uint8_t flags = 0;
  /// Begins only: the arguments of a PyTorch operator, as `sizes = [...], types = [...], values = [...]`, or 0.
  NameId inputs = 0;
  /// Begins only.
  AutogradLink autograd;
};

/// A run of consecutive events. Its storage lasts only until the sink returns.
struct Batch {
  std::span<const Event> events;
  std::span<const Call> calls;
  std::span<const GpuRecord> records;
  std::span<const Allocation> allocations;

  std::span<const GpuRecord> records_of(const Call& call) const {
    return records.subspan(call.first_record, call.record_count);
  }
};

/// Calls the member of `visitor` for the event's kind. A new kind does not compile until every visitor has its member.
template <class Visitor>
void visit_event(const Batch& batch, const Event& event, Visitor& visitor) {
  switch (event.kind) {
    case EventKind::range_begin:
      return visitor.on_range_begin(event);
    case EventKind::range_end:
      return visitor.on_range_end(event);
    case EventKind::mark:
      return visitor.on_mark(event);
    case EventKind::call:
      return visitor.on_call(event, batch.calls[event.index], batch.records_of(batch.calls[event.index]));
    case EventKind::allocation:
      return visitor.on_allocation(event, batch.allocations[event.index]);
    case EventKind::orphan:
      return visitor.on_orphan(event, batch.records[event.index]);
  }
}

}  // namespace optally::trace
