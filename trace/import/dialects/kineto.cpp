// The Chrome traces of PyTorch's profiler, Kineto.

#include "trace/import/dialects/kineto.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "trace/code_ranges.hpp"
#include "trace/graphs/match_launches.hpp"
#include "trace/import/described_devices.hpp"
#include "trace/import/external_ids.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/json_reader.hpp"
#include "trace/import/json_values.hpp"
#include "trace/import/kineto_event.hpp"
#include "trace/import/merged_ranks.hpp"
#include "trace/import/overhead_names.hpp"
#include "trace/import/pid_label.hpp"
#include "trace/import/track_names.hpp"
#include "trace/normalise/lost_launches.hpp"

namespace optally::trace {
namespace {

class KinetoImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read(file);
    match_graph_launches(*trace_, named_launches_, file.graph_captures);
    return std::move(trace_);
  }

  std::vector<CapturedGraph> load_graphs(TraceFile& file) && {
    read(file);
    return find_captured_graphs(*trace_, named_launches_);
  }

  void read(TraceFile& file) {
    const JsonLosses losses = read_chrome_trace<KinetoEvent>(file, *this);
    const bool is_empty = catalog_.processes.empty() && trace_->records().empty();
    if (is_empty && !has_schema_version_ && (losses.unread_events > 0 || !losses.cut_short)) {
      throw OtherDialect(chrome_trace_importer);
    }
    losses.add_to(catalog_.losses);
    catalog_.sources = {file.fingerprint()};
    external_ids_.move_calls(*trace_);
    const std::vector<uint32_t> callers = calling_processes(*trace_);
    if (callers.size() > 1) assign_records_to_ranks(*trace_, merged_, callers);
    add_devices();
    add_overheads(callers);
    trace_->shift(base_time_);
    trace_->arrange_by_time();
    name_processes_and_threads();
    number_ranks(callers);
    note_shared_pids(*trace_);
    note_unread_work();
    count_lost_launches(*trace_);
  }

  /// Other members are not parsed: users add their own, and PyTorch does not check that they are valid.
  void on_member(std::string_view key, std::string_view value) {
    if (key == R"("schemaVersion")") {
      has_schema_version_ = true;
    } else if (key == R"("baseTimeNanoseconds")") {
      base_time_ = whole_number(parse_json(value));
    } else if (key == R"("distributedInfo")") {
      const auto job = nlohmann::json::parse(value, nullptr, false);
      if (job.contains("rank") && as_whole_number(job["rank"]) >= 0) rank_ = as_whole_number(job["rank"]);
    } else if (key == R"("deviceProperties")") {
      for (Device& device : convert_each(parse_json(value), read_pytorch_device)) devices_[device.ordinal] = device;
    } else if (key == R"("optally")") {
      // An export whose header was moved. Read as PyTorch's, it would give wrong threads and devices.
      throw std::runtime_error(R"(the export's "optally" member must come once, before "traceEvents")");
    }
  }

  void on_metadata(std::string_view text) { track_names_.add(text); }

  void on_host_event(const KinetoEvent& event) {
    if (event.extra != KinetoEvent::Extra::none) return add_extra(event);
    const uint32_t thread = trace_->thread(event.pid, event.tid);
    if (host_pids_.size() < catalog_.processes.size()) {
      LabelledPid pid = split_pid(event.pid_token);
      host_pids_.push_back(pid.number.value_or(event.pid));
      merged_.labels.push_back(std::move(pid.label));
    }
    if (event.host_kind == EventKind::allocation) {
      trace_->add(event.start, thread, event.allocation());
      return;
    }
    if (event.frame) return add_frame(event, thread);
    // External ids rise as operators begin, whichever order PyTorch writes them in, so they settle ties.
    const HostSpan span = converter_.host_span(event, thread, event.external_id);
    const uint32_t index = trace_->add(span);
    external_ids_.add(span, index, event.external_id);
    if (!event.launched_kernel.empty()) {
      named_launches_.push_back(
          {index, converter_.intern(event.launched_kernel), event.record.grid, event.record.block});
    }
    has_xpu_calls_ |= event.is_xpu_call;
  }

  void on_gpu_event(const KinetoEvent& event) {
    const NameId name = event.record.kind == GpuKind::kernel ? converter_.intern(event.name) : 0;
    GpuRecord record = converter_.gpu_record(event);
    record.name = name;
    record.process = InMemoryTrace::any_process;
    trace_->add(record);
    merged_.places.push_back({track_of(event), static_cast<uint32_t>(trace_->spans().size())});
  }

 private:
  /// Its pid is -1, so its process is known only at the end.
  struct UnplacedOverhead {
    Overhead overhead;
    std::string label;
    size_t spans_before;
  };

  uint32_t track_of(const KinetoEvent& event) {
    const auto [entry, added] = tracks_.try_emplace({event.pid, event.device.value_or(-1)}, tracks_.size());
    if (added) {
      LabelledPid pid = split_pid(event.pid_token);
      merged_.tracks.push_back(
          {event.pid, std::move(pid.label), event.device.value_or(pid.number.value_or(event.pid))});
    }
    return entry->second;
  }

  /// Its id of 0 puts it around an operator with the same times.
  void add_frame(const KinetoEvent& event, uint32_t thread) {
    const bool is_module = event.frame == PythonFrame::module;
    trace_->add(
        HostSpan{.start = event.start,
                 .end = event.end,
                 .thread = thread,
                 .name = is_module ? converter_.intern(module_range_name(event.name)) : converter_.intern(event.name),
                 .domain = catalog_.names.intern(is_module ? module_domain : line_domain),
                 .end_flags = event.phase_end_flags()});
  }

  void add_extra(const KinetoEvent& event) {
    if (event.extra == KinetoEvent::Extra::overhead && is_profilers_own(event.name)) {
      overheads_.push_back({{.start = event.start, .end = event.end, .name = converter_.intern(event.name)},
                            split_pid(event.pid_token).label,
                            trace_->spans().size()});
      return;
    }
    ++catalog_.losses.ignored_events;
    has_counter_ranges_ |= event.extra == KinetoEvent::Extra::counter_range;
    constexpr size_t most_categories = 8;
    if (event.extra == KinetoEvent::Extra::other_accelerator && unread_categories_.size() < most_categories) {
      unread_categories_.emplace(event.category);
    }
  }

  /// Merged ranks get devices of their own, as they do in separate files: each may call its GPU device 0.
  void add_devices() {
    HashMap<std::pair<int64_t, int64_t>, uint32_t> indexes;
    for (size_t index = 0; GpuRecord& record : trace_->records()) {
      const int64_t ordinal = merged_.tracks[merged_.places[index++].track].ordinal;
      const auto [entry, added] = indexes.try_emplace({record.process, ordinal}, indexes.size());
      if (added) catalog_.devices.push_back(described_device(devices_, ordinal, ordinal));
      record.device = entry->second;
    }
  }

  /// In a merged file, overhead belongs to the rank with its label, or else to that of the event before it.
  void add_overheads(const std::vector<uint32_t>& callers) {
    HashMap<std::string_view, uint32_t> labelled;
    for (const uint32_t process : callers) labelled[merged_.labels[process]] = process;
    labelled.erase("");
    for (auto& [overhead, label, spans_before] : overheads_) {
      if (trace_->spans().empty()) {
        ++catalog_.losses.ignored_events;
        continue;
      }
      if (callers.size() == 1) {
        overhead.process = callers.front();
      } else if (labelled.contains(label)) {
        overhead.process = labelled[label];
      } else {
        overhead.process = catalog_.threads[trace_->spans()[std::max<size_t>(spans_before, 1) - 1].thread].process;
      }
      trace_->add(overhead);
    }
  }

  void name_processes_and_threads() {
    track_names_.copy_to(catalog_);
    for (size_t index = 0; index < host_pids_.size(); ++index) {
      Process& process = catalog_.processes[index];
      process.pid = host_pids_[index];
      process.name.insert(0, merged_.labels[index]);
    }
  }

  /// A merged file keeps the `distributedInfo` of just one rank, and does not say which.
  void number_ranks(const std::vector<uint32_t>& callers) {
    std::vector<uint32_t> ranks = callers;
    if (callers.empty()) {
      for (uint32_t process = 0; process < catalog_.processes.size(); ++process) ranks.push_back(process);
    }
    if (ranks.size() <= 1) {
      for (Process& process : catalog_.processes) process.rank = rank_;
      return;
    }
    std::vector<std::string> names;
    names.reserve(ranks.size());
    for (const uint32_t process : ranks) names.push_back(catalog_.processes[process].name);
    for (size_t index = 0; const int64_t rank : ranks_in(names)) catalog_.processes[ranks[index++]].rank = rank;
  }

  void note_unread_work() {
    if (has_counter_ranges_) {
      note_missing_gpu_work(*trace_,
                            "the profiler ran in counter mode, which gives kernels no real times. Profile again "
                            "without profiler_metrics");
    }
    // Huawei's NPU profiler gives its device's events no category.
    constexpr std::string_view npu_process = "Ascend Hardware";
    for (const auto& [pid, name] : track_names_.processes) {
      if (name == npu_process) unread_categories_.emplace(name);
    }
    if (!unread_categories_.empty()) {
      note_missing_gpu_work(*trace_, fmt::format("optally does not read another accelerator's events ({})",
                                                 fmt::join(unread_categories_, ", ")));
    } else if (has_xpu_calls_ && trace_->records().empty()) {
      note_missing_gpu_work(*trace_, "the file has calls to an XPU (xpu_runtime) but none of its kernels");
    }
  }

  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();
  PytorchEventConverter converter_{catalog_};
  ExternalIds external_ids_{trace_->store()};
  SpillVector<NamedLaunch> named_launches_{trace_->store()};
  MergedFile merged_{trace_->store()};
  /// From pid and device to an index into MergedFile::tracks.
  HashMap<std::pair<int64_t, int64_t>, uint32_t> tracks_;
  /// By process: its pid without any label. Until the end, Process::pid stands for the whole text.
  std::vector<int64_t> host_pids_;
  std::vector<UnplacedOverhead> overheads_;
  std::set<std::string> unread_categories_;
  bool has_counter_ranges_ = false;
  bool has_xpu_calls_ = false;
  bool has_schema_version_ = false;
  Nanos base_time_ = 0;
  std::optional<int64_t> rank_;
  TrackNames track_names_;
  std::map<int64_t, Device> devices_;
};

/// It takes any JSON that the user names, because its own members may come after events or after users' long metadata.
Match match_kineto(TraceFile& file) {
  if (!file.is_json()) return Match::no;
  const auto has = [&](std::string_view key) { return file.head().find(key) != std::string_view::npos; };
  return has(R"("traceEvents")") || has(R"("ph")") || has(R"("deviceProperties")") ? Match::yes : Match::if_named;
}

}  // namespace

std::vector<CapturedGraph> load_kineto_graphs(TraceFile& file) { return KinetoImport().load_graphs(file); }

const Importer kineto_importer{
    .match = match_kineto,
    .load = [](TraceFile& file) { return KinetoImport().load(file); },
};

}  // namespace optally::trace
