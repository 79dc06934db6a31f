// What `nsys export --type sqlite` writes.

#include "trace/import/dialects/nsys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "trace/cupti_kinds.hpp"
#include "trace/import/described_devices.hpp"
#include "trace/import/gpu_tables.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/overhead_names.hpp"
#include "trace/normalise/graph_node_ranges.hpp"
#include "trace/normalise/in_memory_trace.hpp"
#include "trace/normalise/lost_launches.hpp"
#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {
namespace {

/// NVTX_EVENTS.eventType.
namespace nvtx_type {
constexpr int64_t category_name = 33;
constexpr int64_t mark = 34;
constexpr int64_t thread_name = 39;
constexpr int64_t push_pop = 59;
constexpr int64_t start_end = 60;
constexpr int64_t domain_create = 75;
constexpr int64_t domain_destroy = 76;
}  // namespace nvtx_type

/// nsys numbers memory kinds as CUPTI does less one, and has its `unknown` after the last.
MemoryKind memory_kind(Row& row) { return to_memory_kind(std::min<int64_t>(row.integer(-1), UINT8_MAX) + 1); }

class NsysImport {
 public:
  explicit NsysImport(const Database& database)
      : database_(database), strings_(database, "StringIds", "id", catalog_.names) {}

  std::unique_ptr<Source> load(TraceFile& file) && {
    catalog_.sources = {file.fingerprint()};
    read_calls();
    const std::vector<HostSpan> unclosed = read_nvtx();
    read_gpus();
    read_records();
    Nanos latest = trace_->latest();
    for (const HostSpan& range : unclosed) latest = std::max(latest, range.start);
    for (HostSpan range : unclosed) {
      range.end = latest;
      trace_->add(range);
    }
    read_names();
    read_overheads();
    read_nsys_allocations(database_, *trace_);
    read_nsys_page_faults(database_, *trace_);
    read_nsys_warnings(database_, catalog_);
    database_.each("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs?"},
                   [&](Row row) { catalog_.epoch = std::clamp<Nanos>(row.integer(), 0, INT64_MAX / 2); });
    database_.count_unread_events(catalog_.losses);
    trace_->arrange_by_time();
    count_lost_launches(*trace_);
    return std::move(trace_);
  }

 private:
  uint32_t thread(int64_t global_id) { return trace_->thread(pid_of(global_id), tid_of(global_id)); }

  void read_calls() {
    // Some versions list one call twice: `cudaMalloc`, with this eventClass, around CUPTI's own `cudaMalloc_v3020`.
    // CUPTI's row is kept. Unlike a nested driver call, the two are of the same API.
    constexpr int wrapper_class = 67;
    SpillVector<HostSpan> wrappers(trace_->store());
    database_.each("CUPTI_ACTIVITY_KIND_RUNTIME",
                   {"start", "end", "correlationId", "globalTid", "nameId", "returnValue?", "eventClass?"},
                   [&](Row row) {
                     HostSpan call{.start = row.integer(),
                                   .end = row.integer(),
                                   .id = static_cast<uint32_t>(row.integer()),
                                   .thread = thread(row.integer()),
                                   .name = strings_.name(row.integer()),
                                   .kind = EventKind::call,
                                   .failed = row.integer() != 0};
                     if (!catalog_.names[call.name].starts_with("cuda")) call.api = Api::driver;
                     if (row.integer() == wrapper_class) {
                       wrappers.push_back(call);
                     } else {
                       trace_->add(call);
                     }
                   });
    if (wrappers.empty()) return;
    struct CallKey {
      uint64_t id;
      uint32_t thread;
      Api api;

      auto operator<=>(const CallKey&) const = default;
    };
    SpillSorter<CallKey> sorter(trace_->store());
    for (const HostSpan& call : trace_->spans()) sorter.add({call.id, call.thread, call.api});
    const SpillVector<CallKey> recorded = sorter.to_vector();
    for (const HostSpan& call : wrappers) {
      if (!std::ranges::binary_search(recorded, CallKey{call.id, call.thread, call.api})) trace_->add(call);
    }
  }

  NameId nvtx_text(Row& row) {
    const std::string_view text = row.bytes();
    const NameId registered = strings_.name(row.integer(-1));
    return text.empty() ? registered : catalog_.names.intern(text);
  }

  /// Returns the ranges that have no end.
  std::vector<HostSpan> read_nvtx() {
    const std::vector<std::string_view> columns{"eventType", "globalTid", "domainId?", "text",
                                                "textId?",   "start",     "end"};
    std::map<std::pair<int64_t, int64_t>, NameId> domains;
    database_.each("NVTX_EVENTS", {columns.begin(), columns.end() - 2}, [&](Row row) {
      const int64_t type = row.integer();
      const int64_t global_id = row.integer();
      const int64_t domain = row.integer();
      if (type == nvtx_type::domain_create) domains[{pid_of(global_id), domain}] = nvtx_text(row);
      if (type == nvtx_type::thread_name) nvtx_thread_names_[global_id] = nvtx_text(row);
    });

    std::vector<HostSpan> unclosed;
    database_.each("NVTX_EVENTS", columns, [&](Row row) {
      const int64_t type = row.integer();
      switch (type) {
        case nvtx_type::mark:
        case nvtx_type::push_pop:
        case nvtx_type::start_end:
          break;
        case nvtx_type::category_name:
        case nvtx_type::thread_name:
        case nvtx_type::domain_create:
        case nvtx_type::domain_destroy:
          return;
        default:
          ++catalog_.losses.ignored_events;
          return;
      }
      const int64_t global_id = row.integer();
      HostSpan span{.thread = thread(global_id),
                    .kind = type == nvtx_type::mark ? EventKind::mark : EventKind::range_begin};
      if (const int64_t domain = row.integer(); domain != 0) {
        NameId& name = domains[{pid_of(global_id), domain}];
        if (name == 0) name = catalog_.names.intern(fmt::format("domain {}", domain));
        span.domain = name;
      }
      span.name = nvtx_text(row);
      span.start = row.integer();
      span.end = type == nvtx_type::mark ? span.start : row.integer(INT64_MAX);
      span.begin_flags = type == nvtx_type::start_end ? flag::start_end : 0;
      if (span.end == INT64_MAX) {
        span.end_flags = flag::unclosed;
        unclosed.push_back(span);
      } else {
        trace_->add(span);
      }
    });
    return unclosed;
  }

  void read_gpus() {
    database_.each(
        "TARGET_INFO_GPU",
        {"id", "name?", "computeMajor?", "computeMinor?", "smCount?", "clockRate?", "totalMemory?", "memoryBandwidth?"},
        [&](Row row) {
          Device& gpu = gpus_[row.integer()];
          gpu.name = row.bytes();
          gpu.compute_major = row.integer();
          gpu.compute_minor = row.integer();
          gpu.multiprocessors = row.integer();
          gpu.clock_khz = row.integer() / 1000;
          gpu.memory_bytes = row.integer();
          gpu.memory_bytes_per_second = row.integer();
        });
    database_.each("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](Row row) {
      const std::pair key{row.integer(), row.integer()};
      gpu_ids_[key] = row.integer(key.second);
    });
  }

  /// Records have the process's own ordinal, and with CUDA_VISIBLE_DEVICES every process has a different device 0.
  uint32_t device(int64_t pid, int64_t ordinal) {
    const int64_t gpu = gpu_ids_.try_emplace({pid, ordinal}, ordinal).first->second;
    const size_t known = catalog_.devices.size();
    const uint32_t index = trace_->device(gpu);
    if (index == known) catalog_.devices[index] = described_device(gpus_, gpu, ordinal);
    return index;
  }

  void read_records() {
    GraphNodeRanges nodes(*trace_);
    for (const char* table : {"CUDA_GRAPH_NODE_EVENTS", "CUDA_GRAPH_EVENTS"}) {
      database_.each(table, {"graphNodeId?", "originalGraphNodeId?", "start", "globalTid"}, [&](Row row) {
        const int64_t node = row.integer();
        if (node == 0) {
          ++catalog_.losses.ignored_events;
        } else {
          nodes.add(node, {.original = row.integer(), .time = row.integer(), .thread = thread(row.integer())});
        }
      });
    }
    nodes.find_ranges();

    // Most records have the process and the device of the one before.
    std::optional<std::pair<int64_t, uint32_t>> last_ids;
    std::pair<uint32_t, uint32_t> last_indexes;
    const auto add = [&](GpuRecord& record, Row row) {
      const int64_t pid = pid_of(row.integer());
      if (const std::pair ids(pid, record.device); std::exchange(last_ids, ids) != ids) {
        last_indexes = {trace_->process(pid), device(pid, record.device)};
      }
      record.process = last_indexes.first;
      record.device = last_indexes.second;
      if (const int64_t node = row.integer(); node != 0) record.captured = nodes.captured(record.process, node);
      trace_->add(record);
    };
    each_gpu_record(database_, "CUPTI_ACTIVITY_KIND_KERNEL", GpuKind::kernel,
                    {"demangledName", "globalPid", "graphNodeId?"}, [&](GpuRecord& record, Row row) {
                      record.name = strings_.name(row.integer());
                      add(record, row);
                    });
    each_gpu_record(database_, "CUPTI_ACTIVITY_KIND_MEMCPY", GpuKind::memcpy,
                    {"copyKind", "srcKind?", "dstKind?", "globalPid", "graphNodeId?"}, [&](GpuRecord& record, Row row) {
                      // Numbers 11 to 13 are the migrations of unified memory.
                      constexpr std::array migrations{CopyKind::h_to_d, CopyKind::d_to_h, CopyKind::d_to_d};
                      const int64_t kind = row.integer();
                      record.migration = kind >= 11 && kind <= 13;
                      record.copy = record.migration ? migrations[kind - 11] : to_copy_kind(kind);
                      record.source = memory_kind(row);
                      record.destination = memory_kind(row);
                      add(record, row);
                    });
    each_gpu_record(database_, "CUPTI_ACTIVITY_KIND_MEMSET", GpuKind::memset, {"memKind?", "globalPid", "graphNodeId?"},
                    [&](GpuRecord& record, Row row) {
                      record.destination = memory_kind(row);
                      add(record, row);
                    });
    each_gpu_record(database_, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", GpuKind::graph, {"globalPid", "graphNodeId?"}, add);
  }

  void read_overheads() {
    HashMap<int64_t, uint32_t> traced;
    for (uint32_t index = 0; const Process& process : catalog_.processes) traced[process.pid] = index++;
    for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
      database_.each(table, {"globalTid?", "nameId?", "start?", "end?"}, [&](Row row) {
        const auto process = traced.find(pid_of(row.integer()));
        const int64_t name = row.integer(-1);
        if (process != traced.end() && is_profilers_own(strings_.text(name))) {
          trace_->add(Overhead{process->second, row.integer(), row.integer(), strings_.name(name)});
        } else {
          ++catalog_.losses.ignored_events;
        }
      });
    }
  }

  /// The tables list everything that ran on the machine; only what was traced is kept.
  void read_names() {
    std::map<int64_t, std::string> processes;
    database_.each("PROCESSES", {"pid", "name"}, [&](Row row) {
      std::string& name = processes[row.integer()];
      name = row.bytes();
    });
    for (Process& process : catalog_.processes) process.name = processes[process.pid];
    database_.each("MPI_RANKS", {"globalTid", "rank"}, [&](Row row) {
      const auto process = std::ranges::find(catalog_.processes, pid_of(row.integer()), &Process::pid);
      if (process != catalog_.processes.end()) process->rank = row.integer();
    });

    std::map<std::pair<int64_t, int64_t>, std::string_view> threads;
    const auto name = [&](int64_t id) -> std::string_view& { return threads[{pid_of(id), tid_of(id)}]; };
    database_.each("ThreadNames", {"nameId", "globalTid"}, [&](Row row) {
      const std::string_view text = strings_.text(row.integer());
      name(row.integer()) = text;
    });
    // The program's own name for a thread replaces the system's.
    for (const auto& [id, text] : nvtx_thread_names_) name(id) = catalog_.names[text];
    for (Thread& entry : catalog_.threads) entry.name = threads[{catalog_.processes[entry.process].pid, entry.tid}];
  }

  const Database& database_;
  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();
  StringTable strings_;
  std::map<int64_t, NameId> nvtx_thread_names_;
  std::map<int64_t, Device> gpus_;
  /// By pid and CUDA ordinal.
  std::map<std::pair<int64_t, int64_t>, int64_t> gpu_ids_;
};

}  // namespace

std::unique_ptr<Source> load_nsys_export(const Database& database, TraceFile& file) {
  return NsysImport(database).load(file);
}

const Importer nsys_importer{
    .match =
        [](TraceFile& file) {
          const Database* const database = file.database();
          return database != nullptr && database->has("StringIds") ? Match::yes : Match::no;
        },
    .load = [](TraceFile& file) { return load_nsys_export(*file.database(), file); },
};

}  // namespace optally::trace
