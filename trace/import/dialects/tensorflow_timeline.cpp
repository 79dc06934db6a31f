// What TensorFlow 1's `Timeline.generate_chrome_trace_format()` writes. A pid is a device on which the executor ran
// nodes, or one of a GPU's streams. Every event has its node's name and type, and that is all that a kernel has.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "trace/import/importer.hpp"
#include "trace/import/json_import.hpp"
#include "trace/import/track_names.hpp"
#include "trace/normalise/lost_launches.hpp"
#include "trace/normalise/nodes.hpp"

namespace optally::trace {
namespace {

struct TimelineEvent : JsonEvent {
  std::string_view node;
  /// Only on ROCm.
  std::string_view kernel;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  /// Only its pid's name tells GPU work apart.
  void read_category(const char* category) {
    if (is_string(category, "Op")) kind = Kind::host;
  }

  void read_argument(const char* key, simdjson::ondemand::value& value) {
    if (is_string(key, "name")) node = text_of(value);
    if (is_string(key, "kernel")) kernel = text_of(value);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// What a pid stands for, from a name such as `/device:GPU:0/stream:13 Compute`.
struct TimelineDevice {
  explicit TimelineDevice(std::string_view name)
      : gpu(number_after(name, "gpu:").has_value() ? number_after(name, "gpu:") : number_after(name, "GPU:")),
        stream(number_after(name, "/stream:").has_value() ? number_after(name, "/stream:")
                                                          : number_after(name, "/stream#")),
        has_gpu_work(name.find("/stream") != name.npos || name.find("/memcpy") != name.npos) {}

  static std::optional<uint32_t> number_after(std::string_view name, std::string_view label) {
    const size_t found = name.find(label);
    uint32_t number = 0;
    if (found == name.npos) return std::nullopt;
    const bool is_number = std::from_chars(name.begin() + found + label.size(), name.end(), number).ec == std::errc();
    return is_number ? std::optional(number) : std::nullopt;
  }

  std::optional<uint32_t> gpu;
  /// Nothing for `stream:all` and `memcpy`, which repeat the work of the numbered streams.
  std::optional<uint32_t> stream;
  bool has_gpu_work;
};

class TimelineImport : JsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read_events<TimelineEvent>(file, *this);
    trace_->process(0);
    std::ranges::stable_sort(events_, {}, [](const NodeEvent& event) { return event.span.start; });
    add_nodes();
    add_work();
    if (std::ranges::any_of(devices_,
                            [&](const auto& device) { return track_names_.processes[device.first].empty(); })) {
      catalog_.losses.notes.emplace_back(
          "Some pids have no process_name, so any kernels of theirs count as host time.");
    }
    if (ran_on_gpu_ && trace_->records().empty()) {
      note_missing_gpu_work(*trace_, "the timeline has no streams, as when TensorFlow cannot load CUPTI");
    }
    return arranged();
  }

  void on_metadata(std::string_view text) { track_names_.add(text); }

  void on_host_event(const TimelineEvent& event) {
    events_.push_back(
        {span_of(event, 0, intern(event.name)), event.pid, event.tid, intern(event.node), intern(event.kernel)});
  }

 private:
  struct NodeEvent {
    /// Its name is the node's type.
    HostSpan span;
    int64_t pid;
    int64_t lane;
    NameId node;
    NameId kernel;
  };

  const TimelineDevice& device_of(const NodeEvent& event) {
    return devices_.try_emplace(event.pid, track_names_.processes[event.pid]).first->second;
  }

  /// A tid is not a thread, but a lane of its device in which nodes do not overlap.
  uint32_t lane_of(const NodeEvent& event) {
    const auto [entry, added] = lanes_.try_emplace({event.pid, event.lane}, lanes_.size());
    const uint32_t thread = trace_->thread(0, entry->second);
    if (added) catalog_.threads[thread].name = fmt::format("{} {}", track_names_.processes[event.pid], event.lane);
    return thread;
  }

  uint32_t add_node(const NodeEvent& event) {
    HostSpan span = event.span;
    span.thread = lane_of(event);
    const std::string_view type = catalog_.names[span.name];
    // The timeline has no type for what is not a node, such as an API call.
    span.name =
        type == "unknown" ? event.node : catalog_.names.intern(fmt::format("{}: {}", type, catalog_.names[event.node]));
    return trace_->add(span);
  }

  void add_nodes() {
    std::vector<uint32_t> all;
    for (const NodeEvent& event : events_) {
      const TimelineDevice& device = device_of(event);
      if (device.has_gpu_work) continue;
      ran_on_gpu_ |= device.gpu.has_value();
      all.push_back(add_node(event));
      if (catalog_.names[event.span.name] != "unknown") runs_of_node_[event.node].push_back(all.back());
    }
    separate_nodes(*trace_, std::move(all));
  }

  void add_work() {
    // How often the numbered streams have each piece of work, by its GPU, times and node.
    std::map<std::tuple<uint32_t, Nanos, Nanos, NameId>, int64_t> on_streams;
    for (const bool numbered : {true, false}) {
      for (const NodeEvent& event : events_) {
        const TimelineDevice& device = device_of(event);
        if (!device.has_gpu_work || device.stream.has_value() != numbered) continue;
        int64_t& count = on_streams[{device.gpu.value_or(0), event.span.start, event.span.end, event.node}];
        count += numbered ? 1 : -1;
        if (numbered || count < 0) add_record(event, device);
      }
    }
  }

  void add_record(const NodeEvent& event, const TimelineDevice& device) {
    GpuRecord record{.start = event.span.start,
                     .end = event.span.end,
                     .device = trace_->device(device.gpu.value_or(0)),
                     .stream = device.stream.value_or(0)};
    const std::string_view type = catalog_.names[event.span.name];
    if (const std::optional<CopyKind> copy = copy_kind(type == "unknown" ? catalog_.names[event.node] : type)) {
      record.kind = GpuKind::memcpy;
      record.copy = *copy;
    } else if (event.kernel != 0) {
      record.name = event.kernel;
    } else {
      record.name = type == "unknown" ? event.node : event.span.name;
    }

    // A copy between two nodes is named after their edge, and belongs to neither.
    const auto runs = runs_of_node_.find(event.node);
    if (runs == runs_of_node_.end()) {
      trace_->add(record);
      return;
    }
    // A node that ran several times, in a loop or in merged steps, gets the work up to its next start.
    const auto next = std::partition_point(runs->second.begin() + 1, runs->second.end(),
                                           [&](uint32_t run) { return trace_->spans()[run].start <= record.start; });
    add_work_of_range(*trace_, next[-1], record);
  }

  /// For `MEMCPYHtoD`, or the later `MemcpyH2D`.
  static std::optional<CopyKind> copy_kind(std::string_view name) {
    if (!name.starts_with("MEMCPY") && !name.starts_with("Memcpy")) return std::nullopt;
    name.remove_prefix(6);
    if (name == "HtoD" || name == "H2D") return CopyKind::h_to_d;
    if (name == "DtoH" || name == "D2H") return CopyKind::d_to_h;
    if (name == "DtoD" || name == "D2D") return CopyKind::d_to_d;
    if (name == "PtoP" || name == "P2P") return CopyKind::p_to_p;
    return CopyKind::unknown;
  }

  TrackNames track_names_;
  std::vector<NodeEvent> events_;
  /// By pid.
  std::map<int64_t, TimelineDevice> devices_;
  HashMap<std::pair<int64_t, int64_t>, int64_t> lanes_;
  /// Indexes into the spans, in the order of their starts.
  HashMap<NameId, std::vector<uint32_t>> runs_of_node_;
  bool ran_on_gpu_ = false;
};

Match match_timeline(TraceFile& file) {
  const auto is_device = [](std::string_view name) { return name.starts_with('/') && name.ends_with(" Compute"); };
  const bool has_nodes = file.has_json_string("cat", "Op") && !file.json_strings("op").empty();
  return has_nodes || std::ranges::any_of(file.json_strings("name"), is_device) ? Match::yes : Match::no;
}

}  // namespace

const Importer tensorflow_timeline_importer{
    .match = match_timeline,
    .load = [](TraceFile& file) { return TimelineImport().load(file); },
};

}  // namespace optally::trace
