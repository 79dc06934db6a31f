// What MXNet's `profiler.dump()` writes. An operator is a `B` and an `E` on the pid of its device, and the tid is that
// of the engine's worker. Calls of the C API and the user's tasks are a `b` and an `e`. There are no kernels.

#include <algorithm>
#include <charconv>
#include <set>

#include "trace/import/importer.hpp"
#include "trace/import/json_import.hpp"
#include "trace/import/track_names.hpp"
#include "trace/normalise/lost_launches.hpp"
#include "trace/normalise/nodes.hpp"

namespace optally::trace {
namespace {

struct MxnetEvent : JsonEvent {
  static constexpr bool reads_counters = true;

  bool is_operator = false;
  /// A counter's.
  int64_t value = 0;

  MxnetEvent() { kind = Kind::host; }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  /// Releases before 1.2 call every event's category `category`.
  void read_category(const char* category) {
    is_operator =
        is_string(category, "operator") || is_string(category, "Custom Operator") || is_string(category, "category");
  }

  void read_argument(const char*, simdjson::ondemand::value& argument) {
    value = parse_integer(argument.raw_json_token());
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

class MxnetImport : JsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read_events<MxnetEvent>(file, *this);
    separate_nodes(*trace_, std::move(operators_));
    add_allocations();
    if (std::ranges::any_of(devices_, [&](int64_t pid) { return track_names_.processes[pid].starts_with("gpu/"); })) {
      note_missing_gpu_work(*trace_,
                            "MXNet records no kernels. It times an operator on the host, until its GPU work has ended");
    }
    return arranged();
  }

  void on_metadata(std::string_view text) { track_names_.add(text); }

  void on_host_event(const MxnetEvent& event) {
    if (event.phase == 'C') return add_counter(event);
    // Each operator is written a second time, as a task.
    if (event.is_operator && event.phase == 'b') return;
    const NameId name = intern(event.name);
    const uint32_t index = trace_->add(span_of(event, thread_of(event), name));
    if (!event.is_operator) return;
    operators_.push_back(index);
    devices_.insert(event.pid);
    // Facts without a type make it an operator whose type is its name.
    catalog_.operators.try_emplace(name);
  }

 private:
  struct MemoryInUse {
    Nanos time;
    uint32_t thread;
    int32_t device;
    int64_t bytes;
  };

  /// A tid is a hash of 64 bits, so threads are numbered as they come.
  uint32_t thread_of(const MxnetEvent& event) {
    return trace_->thread(0, tids_.try_emplace(event.tid, tids_.size()).first->second);
  }

  /// Of its counters, only those such as `Memory: gpu/0` are read. Each kind of host memory has its own.
  void add_counter(const MxnetEvent& event) {
    constexpr std::string_view gpu = "Memory: gpu/";
    const bool is_gpu = event.name.starts_with(gpu);
    if ((!is_gpu && event.name != "Memory: cpu/0") || event.value < 0) {
      ++catalog_.losses.ignored_events;
      return;
    }
    int32_t device = Allocation::on_host;
    if (is_gpu) std::from_chars(event.name.begin() + gpu.size(), event.name.end(), device);
    memory_.push_back({event.start, thread_of(event), device, event.value});
  }

  void add_allocations() {
    std::ranges::stable_sort(memory_, {}, &MemoryInUse::time);
    HashMap<int32_t, int64_t> before;
    for (const auto& [time, thread, device, bytes] : memory_) {
      const int64_t change = bytes - std::exchange(before[device], bytes);
      trace_->add(time, thread, {.bytes = change, .allocated = bytes, .device = device});
    }
  }

  TrackNames track_names_;
  HashMap<int64_t, int64_t> tids_;
  std::vector<uint32_t> operators_;
  /// The pids that ran operators.
  std::set<int64_t> devices_;
  std::vector<MemoryInUse> memory_;
};

}  // namespace

const Importer mxnet_importer{
    .match =
        [](TraceFile& file) {
          const bool is_mxnet = file.has_json_string("name", "cpu/0") && file.has_json_string("name", "process_name");
          return is_mxnet ? Match::yes : Match::no;
        },
    .load = [](TraceFile& file) { return MxnetImport().load(file); },
};

}  // namespace optally::trace
