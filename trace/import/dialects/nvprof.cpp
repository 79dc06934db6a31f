// What `nvprof -o` and the Visual Profiler write.

#include <fmt/format.h>

#include <algorithm>

#include "trace/cupti_kinds.hpp"
#include "trace/import/api_names.hpp"
#include "trace/import/gpu_tables.hpp"
#include "trace/import/importer.hpp"
#include "trace/normalise/in_memory_trace.hpp"
#include "trace/normalise/lost_launches.hpp"
#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {
namespace {

/// CUpti_ActivityObjectKind and the marker bits of CUpti_ActivityFlag.
enum ObjectKind { process_object = 1, thread_object = 2 };
enum MarkerFlag { instant_marker = 1, start_marker = 2, end_marker = 4 };

/// The pid and thread id at the start of an `objectId`.
std::array<uint32_t, 2> object_id(std::string_view blob) {
  std::array<uint32_t, 2> ids{};
  blob.copy(reinterpret_cast<char*>(ids.data()), sizeof ids);
  return ids;
}

/// The direction of a CUpti_ActivityUnifiedMemoryCounterKind, or `unknown` if it counts faults or the like.
CopyKind migration_direction(int64_t counter_kind) {
  // clang-format off
  switch (counter_kind) {
    case 1: return CopyKind::h_to_d;
    case 2: return CopyKind::d_to_h;
    case 8: return CopyKind::d_to_d;
    default: return CopyKind::unknown;
  }
  // clang-format on
}

/// The name of a CUpti_ActivityOverheadKind. It is empty for what the program pays anyway, such as JIT compilation.
std::string_view profiler_overhead_name(int64_t kind) {
  // clang-format off
  switch (kind) {
    case 1 << 16: return "Buffer Flush";
    case 2 << 16: return "Instrumentation";
    case 3 << 16: return "Resource";
    case 7 << 16: return "Activity Buffer Request";
    default: return "";
  }
  // clang-format on
}

class NvprofImport {
 public:
  explicit NvprofImport(const Database& database)
      : database_(database), strings_(database, "StringTable", "_id_", catalog_.names) {}

  std::unique_ptr<Source> load(TraceFile& file) && {
    catalog_.sources = {file.fingerprint()};
    database_.each("Version", {"version"}, [&](Row row) { catalog_.properties["nvprof.schema"] = row.bytes(); });
    read_devices();
    read_calls("CUPTI_ACTIVITY_KIND_RUNTIME", Api::runtime, runtime_api_names);
    read_calls("CUPTI_ACTIVITY_KIND_DRIVER", Api::driver, driver_api_names);
    read_records();
    read_migrations();
    read_markers();
    read_names();
    read_overheads();
    database_.count_unread_events(catalog_.losses);
    trace_->arrange_by_time();
    count_lost_launches(*trace_);
    return std::move(trace_);
  }

 private:
  /// String 0 reads "-- null --".
  NameId name(int64_t id) { return id == 0 ? 0 : strings_.name(id); }

  void read_devices() {
    database_.each("CUPTI_ACTIVITY_KIND_DEVICE",
                   {"id", "name", "computeCapabilityMajor?", "computeCapabilityMinor?", "numMultiprocessors?",
                    "coreClockRate?", "globalMemorySize?", "globalMemoryBandwidth?"},
                   [&](Row row) {
                     const uint32_t index = trace_->device(row.integer());
                     Device& device = catalog_.devices[index];
                     device.name = strings_.text(row.integer());
                     device.compute_major = row.integer();
                     device.compute_minor = row.integer();
                     device.multiprocessors = row.integer();
                     device.clock_khz = row.integer();
                     device.memory_bytes = row.integer();
                     device.memory_bytes_per_second = static_cast<uint64_t>(row.integer()) * 1000;
                   });
  }

  void read_calls(std::string_view table, Api api, std::span<const char* const> names) {
    HashMap<uint64_t, NameId> interned;
    const auto api_name = [&](uint64_t id) {
      NameId& known = interned[id];
      if (known == 0) {
        known = catalog_.names.intern(
            id < names.size() ? names[id] : fmt::format("{} call {}", api == Api::driver ? "driver" : "runtime", id));
      }
      return known;
    };
    database_.each(table, {"processId", "threadId", "start", "end", "correlationId", "cbid", "returnValue?"},
                   [&](Row row) {
                     const int64_t pid = row.integer();
                     // Thread ids are stored signed here, and unsigned in markers.
                     const uint32_t thread = trace_->thread(pid, static_cast<uint32_t>(row.integer()));
                     trace_->add(HostSpan{.start = row.integer(),
                                          .end = row.integer(),
                                          .id = static_cast<uint32_t>(row.integer()),
                                          .thread = thread,
                                          .name = api_name(row.integer()),
                                          .kind = EventKind::call,
                                          .api = api,
                                          .failed = row.integer() != 0});
                   });
  }

  void read_records() {
    const auto add = [&](GpuRecord& record) {
      record.process = InMemoryTrace::any_process;
      record.device = trace_->device(record.device);
      trace_->add(record);
    };
    for (const char* table : {"CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", "CUPTI_ACTIVITY_KIND_KERNEL"}) {
      each_gpu_record(database_, table, GpuKind::kernel, {"name"}, [&](GpuRecord& record, Row row) {
        record.name = name(row.integer());
        add(record);
      });
    }
    for (const char* table : {"CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMCPY2"}) {
      each_gpu_record(database_, table, GpuKind::memcpy, {"copyKind", "srcKind?", "dstKind?"},
                      [&](GpuRecord& record, Row row) {
                        record.copy = to_copy_kind(row.integer());
                        record.source = to_memory_kind(row.integer());
                        record.destination = to_memory_kind(row.integer());
                        add(record);
                      });
    }
    each_gpu_record(database_, "CUPTI_ACTIVITY_KIND_MEMSET", GpuKind::memset, {"memoryKind?"},
                    [&](GpuRecord& record, Row row) {
                      record.destination = to_memory_kind(row.integer());
                      add(record);
                    });
  }

  /// Early schemas sample these counters, and so have no `start` and `end`.
  void read_migrations() {
    database_.each("CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER",
                   {"counterKind?", "start?", "end?", "value?", "streamId?", "srcId?", "dstId?", "processId?"},
                   [&](Row row) {
                     GpuRecord record{.kind = GpuKind::memcpy, .migration = true};
                     record.copy = migration_direction(row.integer());
                     record.start = row.integer();
                     record.end = row.integer();
                     if (record.copy == CopyKind::unknown || record.end == 0) {
                       ++catalog_.losses.ignored_events;
                       return;
                     }
                     record.bytes = row.integer();
                     record.stream = row.integer();
                     const int64_t from = row.integer();
                     const int64_t to = row.integer();
                     record.device = trace_->device(record.copy == CopyKind::h_to_d ? to : from);
                     record.process = trace_->process(row.integer());
                     trace_->add(record);
                   });
  }

  void read_overheads() {
    database_.each(
        "CUPTI_ACTIVITY_KIND_OVERHEAD", {"overheadKind?", "objectKind?", "objectId?", "start?", "end?"}, [&](Row row) {
          const std::string_view kind = profiler_overhead_name(row.integer());
          if (kind.empty() || catalog_.processes.empty()) {
            ++catalog_.losses.ignored_events;
            return;
          }
          // The id of a device, context or stream has no pid. nvprof writes a file for each process.
          const int64_t object = row.integer();
          const auto [pid, tid] = object_id(row.bytes());
          const bool has_pid = object == process_object || object == thread_object;
          trace_->add(
              Overhead{has_pid ? trace_->process(pid) : 0, row.integer(), row.integer(), catalog_.names.intern(kind)});
        });
  }

  /// A range is two rows with one id. Each thread's rows are written in batches, so either may come first.
  void read_markers() {
    SpillVector<HostSpan> starts(trace_->store());
    struct RangeEnd {
      uint64_t id = 0;
      Nanos time = 0;
      uint32_t thread = 0;
      bool has_start = false;
    };
    const auto by_id = [](const RangeEnd& a, const RangeEnd& b) { return a.id < b.id; };
    SpillSorter<RangeEnd, decltype(by_id)> unsorted_ends(trace_->store(), by_id);
    Nanos latest = trace_->latest();
    database_.each("CUPTI_ACTIVITY_KIND_MARKER", {"flags", "objectId", "timestamp", "id", "name", "domain?"},
                   [&](Row row) {
                     const int64_t flags = row.integer();
                     const auto [pid, tid] = object_id(row.bytes());
                     const Nanos time = row.integer();
                     latest = std::max(latest, time);
                     HostSpan span{.start = time,
                                   .end = time,
                                   .id = static_cast<uint64_t>(row.integer()),
                                   .thread = trace_->thread(pid, tid),
                                   .name = name(row.integer()),
                                   .domain = name(row.integer())};
                     if ((flags & start_marker) != 0) starts.push_back(span);
                     if ((flags & end_marker) != 0) unsorted_ends.add({span.id, time, span.thread});
                     span.kind = EventKind::mark;
                     if ((flags & instant_marker) != 0) trace_->add(span);
                     if ((flags & (start_marker | end_marker | instant_marker)) == 0) ++catalog_.losses.ignored_events;
                   });
    // Of ends with one id, the last counts.
    SpillVector<RangeEnd> ends(trace_->store());
    unsorted_ends.each([&](const RangeEnd& end) {
      if (!ends.empty() && ends.back().id == end.id) ends.resize(ends.size() - 1);
      ends.push_back(end);
    });
    for (HostSpan range : starts) {
      const auto found = std::ranges::lower_bound(ends, range.id, {}, &RangeEnd::id);
      if (found == ends.end() || found->id != range.id) {
        range.end = latest;
        range.end_flags = flag::unclosed;
      } else {
        RangeEnd& end = *found;
        end.has_start = true;
        range.end = end.time;
        if (end.thread != range.thread) range.begin_flags = flag::start_end;
      }
      trace_->add(range);
    }
    catalog_.losses.ignored_events += std::ranges::count(ends, false, &RangeEnd::has_start);
  }

  void read_names() {
    database_.each("CUPTI_ACTIVITY_KIND_NAME", {"objectKind", "objectId", "name"}, [&](Row row) {
      const int64_t kind = row.integer();
      const auto [pid, tid] = object_id(row.bytes());
      const std::string_view text = strings_.text(row.integer());
      // A process is named by its whole command line, and arguments may be secret.
      if (kind == process_object) catalog_.processes[trace_->process(pid)].name = text.substr(0, text.find(' '));
      if (kind == thread_object) catalog_.threads[trace_->thread(pid, tid)].name = text;
    });
  }

  const Database& database_;
  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();
  StringTable strings_;
};

}  // namespace

const Importer nvprof_importer{
    .match =
        [](TraceFile& file) {
          const Database* const database = file.database();
          return database != nullptr && database->has("StringTable") && database->has("Version") ? Match::yes
                                                                                                 : Match::no;
        },
    .load = [](TraceFile& file) { return NvprofImport(*file.database()).load(file); },
};

}  // namespace optally::trace
