// What `torch.autograd.profiler` wrote before Kineto. With `use_cuda`, it records a CUDA event at each end of every
// range, and writes the time between them after the range, under the same name. PyTorch 1.8 writes kernels there.

#include <algorithm>
#include <cctype>
#include <tuple>

#include "trace/import/importer.hpp"
#include "trace/import/json_import.hpp"
#include "trace/normalise/nodes.hpp"

namespace optally::trace {
namespace {

struct AutogradEvent : JsonEvent {
  AutogradEvent() { kind = Kind::host; }
};

/// Such as `aten::mm`, but not `torch::autograd::AccumulateGrad`.
bool is_dispatcher_name(std::string_view name) {
  return std::ranges::count(name, ':') == 2 && name.find("::") != name.npos;
}

/// Releases before 1.6 give operators no namespace. `AddmmBackward` and the like stay ranges, as in later ones.
bool is_bare_operator_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](uint8_t c) { return std::islower(c) || std::isdigit(c) || c == '_'; });
}

class AutogradImport : JsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read_events<AutogradEvent>(file, *this);
    for (const HostSpan& range : trace_->spans()) {
      if (is_operator(range) && !has_namespaces_) catalog_.operators.try_emplace(range.name);
    }
    add_intervals();
    return arranged();
  }

  void on_host_event(const AutogradEvent& event) {
    if (event.pid_token.starts_with(R"("CUDA functions")")) return add_gpu_event(event);
    HostSpan span = span_of(event, trace_->thread(0, event.tid), intern(event.name));
    span.id = trace_->spans().size();
    span.begin_flags |= flag::framework;
    has_namespaces_ |= event.name.starts_with("aten::");
    latest_of_name_[event.name.starts_with("ProfilerStep#") ? intern("ProfilerStep*") : span.name] = latest_ =
        trace_->add(span);
  }

 private:
  struct Work {
    GpuRecord record;
    /// An index into the spans.
    uint32_t range;
  };

  bool is_operator(const HostSpan& range) const {
    const std::string_view name = catalog_.names[range.name];
    return has_namespaces_ ? is_dispatcher_name(name) : is_bare_operator_name(name);
  }

  /// Its tid is its GPU.
  void add_gpu_event(const AutogradEvent& event) {
    if (trace_->spans().empty()) throw BadEvent{"it is GPU time of no operator"};
    const GpuRecord record{.start = event.start,
                           .end = event.end,
                           .name = intern(event.name),
                           .device = trace_->device(event.tid),
                           .timed = event.has_duration};
    if (const auto range = latest_of_name_.find(record.name); range != latest_of_name_.end()) {
      intervals_.push_back({record, range->second});
    } else {
      kernels_.push_back({record, latest_});
    }
  }

  /// A range's interval includes those of the ranges inside it. So the only ones that count are those of the outermost
  /// operators, and of other ranges that have no interval inside them.
  void add_intervals() {
    const auto& spans = trace_->spans();
    std::ranges::stable_sort(intervals_, {}, [&](const Work& work) {
      const HostSpan& range = spans[work.range];
      return std::tuple(range.thread, range.start, -range.end, range.id);
    });
    const auto encloses = [&](const Work& outer, const Work& inner) {
      return spans[inner.range].thread == spans[outer.range].thread &&
             spans[inner.range].start < spans[outer.range].end;
    };
    const Work* last_counted = nullptr;
    for (auto work = intervals_.begin(); work != intervals_.end(); ++work) {
      if (last_counted != nullptr && encloses(*last_counted, *work)) continue;
      const bool has_inner = work + 1 != intervals_.end() && encloses(*work, work[1]);
      if (has_inner && !is_operator(spans[work->range])) continue;
      last_counted = &*work;
      add_work_of_range(*trace_, work->range, work->record);
    }
    if (intervals_.empty()) {
      for (const Work& kernel : kernels_) add_work_of_range(*trace_, kernel.range, kernel.record);
      return;
    }
    // Beside intervals, these are no kernels but the intervals of ranges that were bad events.
    catalog_.losses.ignored_events += kernels_.size();
    catalog_.losses.notes.emplace_back(
        "This profiler records no kernels: GPU time runs between two CUDA events, and includes idle "
        "time.");
  }

  std::vector<Work> intervals_;
  std::vector<Work> kernels_;
  /// Indexes into the spans.
  HashMap<NameId, uint32_t> latest_of_name_;
  uint32_t latest_ = 0;
  bool has_namespaces_ = false;
};

}  // namespace

const Importer legacy_autograd_importer{
    .match =
        [](TraceFile& file) {
          // C++ programs write the second.
          const bool is_legacy =
              file.has_json_string("pid", "CPU functions") || file.has_json_string("pid", "CPU Functions");
          return is_legacy ? Match::yes : Match::no;
        },
    .load = [](TraceFile& file) { return AutogradImport().load(file); },
};

}  // namespace optally::trace
