#include "trace/import/xla/xla_profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "trace/graph_replay.hpp"
#include "trace/import/described_devices.hpp"
#include "trace/import/xla/gpu_events.hpp"
#include "trace/import/xla/thread_ranges.hpp"
#include "trace/normalise/lost_launches.hpp"

namespace optally::trace {
namespace {

/// TensorBoard's JSON puts the host's name before it.
std::optional<int64_t> gpu_ordinal_of(std::string_view plane) {
  constexpr std::string_view gpu = "/device:GPU:";
  const size_t found = plane.find(gpu);
  if (found == std::string_view::npos) return std::nullopt;
  return leading_integer(plane.substr(found + gpu.size()));
}

/// CUPTI's kinds of overhead, other than JIT compilation, which the program pays without it.
bool is_xla_tracers_own(std::string_view name) {
  return name == "BUFFER_FLUSH" || name == "INSTRUMENTATION" || name == "RESOURCE" || name == "ACTIVITY_BUFFER_REQUEST";
}

/// A name can end in the event's stats, as in `MatMul:MatMul#id=1#`.
std::string_view without_stats(std::string_view name) {
  return name.ends_with('#') ? name.substr(0, name.find('#')) : name;
}

/// The JSON of a grouped profile calls the step `train` of number 3 `train 3`.
std::string_view without_step_number(const XlaEvent& event) {
  const bool is_renamed = event.stats.has(XlaStat::step_num) && event.name == event.stats.text(XlaStat::step_name);
  return is_renamed ? event.name.substr(0, event.name.rfind(' ')) : event.name;
}

}  // namespace

XlaLine XlaProfile::line(std::string_view plane, int64_t pid, int64_t id, std::string_view name) {
  constexpr std::string_view stream = "Stream #";
  if (plane.find("/host:") != std::string_view::npos) {
    return {.kind = XlaLine::Kind::thread, .pid = pid, .id = id, .name = std::string(name)};
  }
  const std::optional<int64_t> gpu = gpu_ordinal_of(plane);
  if (gpu && name.starts_with(stream)) {
    return {.kind = XlaLine::Kind::stream, .id = leading_integer(name.substr(stream.size())), .ordinal = *gpu};
  }
  if (gpu && name == "CUPTI overhead") return {.kind = XlaLine::Kind::overhead};
  // A GPU's other lines, such as `XLA Ops` and `Steps`, are drawn from its streams' events.
  if (const size_t device = plane.find("/device:"); !gpu && device != std::string_view::npos) {
    constexpr size_t most_named = 8;
    if (other_accelerators_.size() < most_named) other_accelerators_.emplace(plane.substr(device));
  }
  return {};
}

void XlaProfile::describe_gpu(std::string_view plane, Device gpu) {
  if (const std::optional<int64_t> ordinal = gpu_ordinal_of(plane)) gpus_[*ordinal] = std::move(gpu);
}

void XlaProfile::add(const XlaLine& line, const XlaEvent& event) {
  if (line.kind != XlaLine::Kind::unread && event.end < event.start) {
    ++backward_events_;
  } else if (line.kind == XlaLine::Kind::thread) {
    add_host_event(thread_of(line), event);
  } else if (line.kind == XlaLine::Kind::stream) {
    add_gpu_event(line, event);
  } else if (line.kind == XlaLine::Kind::overhead && is_xla_tracers_own(event.name)) {
    overheads_.push_back({0, event.start, event.end, catalog_.names.intern(event.name)});
  } else {
    ++catalog_.losses.ignored_events;
  }
}

XlaThread& XlaProfile::thread_of(const XlaLine& line) {
  const uint32_t index = trace_->thread(line.pid, line.id);
  if (index == threads_.size()) {
    threads_.push_back({index});
    catalog_.threads[index].name = line.name;
  }
  return threads_[index];
}

void XlaProfile::add_host_event(XlaThread& thread, const XlaEvent& event) {
  using Kind = XlaHostEvent::Kind;
  const XlaStats& stats = event.stats;
  const auto keep = [&](Kind kind, NameId name) -> XlaHostEvent& {
    return thread.events.emplace_back(XlaHostEvent{.start = event.start, .end = event.end, .name = name, .kind = kind});
  };
  if (stats.has(XlaStat::correlation_id)) {
    keep(Kind::call, catalog_.names.intern(xla_api_name(event))).correlation = stats.number(XlaStat::correlation_id);
    return;
  }
  if (const std::string_view instruction = stats.text(XlaStat::hlo_op); !instruction.empty()) {
    // The thunks that launch a GPU's work do not name their program. Their records do.
    if (stats.has(XlaStat::hlo_module)) {
      keep(Kind::op, catalog_.names.intern(instruction)).op = operators_.instruction(stats);
    } else {
      ++catalog_.losses.ignored_events;
    }
    return;
  }
  // Python's frames have no folders, so the user's cannot be told from those of libraries. Most events are these.
  if (event.name.starts_with('$')) {
    ++catalog_.losses.ignored_events;
    return;
  }
  if (stats.has(XlaStat::step_num)) steps_.push_back({event.start, event.end, thread.index});

  if (!event.cache.on_host) event.cache.on_host = host_name(without_step_number(event));
  const XlaHostName meaning = *event.cache.on_host;
  switch (meaning.kind) {
    case XlaHostName::Kind::range:
      keep(Kind::range, meaning.name);
      return;
    case XlaHostName::Kind::op: {
      XlaHostEvent& op = keep(Kind::op, 0);
      op.op = meaning.op;
      op.inputs = inputs_of(stats.text(XlaStat::shape));
      return;
    }
    case XlaHostName::Kind::op_end:
      keep(Kind::op_end, meaning.name);
      return;
    case XlaHostName::Kind::overhead:
      return overheads_.push_back({catalog_.threads[thread.index].process, event.start, event.end, meaning.name});
    case XlaHostName::Kind::allocation:
      if (const std::optional<Allocation> allocation = xla_allocation(event)) {
        trace_->add(event.start, thread.index, *allocation);
        return;
      }
      [[fallthrough]];
    case XlaHostName::Kind::unread:
      ++catalog_.losses.ignored_events;
  }
}

const XlaHostName& XlaProfile::host_name(std::string_view name) {
  using Kind = XlaHostName::Kind;
  name = without_stats(name);
  const auto [entry, added] = host_names_.try_emplace(key_.assign(name));
  XlaHostName& meaning = entry->second;
  if (!added) return meaning;

  constexpr std::string_view op_end = "end: ";
  // These only link other events: a task to its thread, and an op to those that wait for it.
  if (name.starts_with("ThreadpoolListener::") || name == "ExecutorPropagateOutputs") return meaning = {Kind::unread};
  if (name == "MemoryAllocation" || name == "MemoryDeallocation") return meaning = {Kind::allocation};
  if (name.starts_with(op_end)) return meaning = {Kind::op_end, catalog_.names.intern(name.substr(op_end.size()))};
  if (is_xla_tracers_own(name)) return meaning = {Kind::overhead, catalog_.names.intern(name)};
  if (const XlaOperatorId op = operators_.tensorflow_op(name); op != 0) return meaning = {.kind = Kind::op, .op = op};

  // Reports would take `EagerExecute: train_function` for an operator, which would then hide those inside it.
  std::string plain(name);
  if (const size_t colon = plain.find(':'); colon != std::string::npos && plain[colon + 1] == ' ')
    plain.erase(colon + 1, 1);
  return meaning = {Kind::range, catalog_.names.intern(plain)};
}

/// TensorFlow writes an op's inputs as `(float[8,64];int32[])`.
NameId XlaProfile::inputs_of(std::string_view shapes) {
  if (!shapes.starts_with('(')) return 0;
  const auto [entry, added] = inputs_.try_emplace(key_.assign(shapes));
  if (!added) return entry->second;
  std::vector<std::string_view> sizes;
  std::vector<std::string_view> types;
  for (shapes = shapes.substr(1, shapes.find(')') - 1); !shapes.empty();) {
    const std::string_view input = shapes.substr(0, shapes.find(';'));
    shapes.remove_prefix(std::min(input.size() + 1, shapes.size()));
    const size_t bracket = input.find('[');
    types.push_back(input.substr(0, bracket));
    sizes.push_back(bracket != std::string_view::npos ? input.substr(bracket) : "[]");
  }
  return entry->second = catalog_.names.intern(
             fmt::format(R"(sizes = [{}], types = ["{}"])", fmt::join(sizes, ", "), fmt::join(types, R"(", ")")));
}

void XlaProfile::add_gpu_event(const XlaLine& line, const XlaEvent& event) {
  std::optional<GpuRecord> record = xla_gpu_record(event);
  if (!record) {
    ++catalog_.losses.ignored_events;
    return;
  }
  if (record->kind == GpuKind::kernel) {
    if (event.cache.as_kernel == 0) event.cache.as_kernel = catalog_.names.intern(event.name);
    record->name = event.cache.as_kernel;
  }
  record->process = InMemoryTrace::any_process;
  record->device = trace_->device(line.ordinal);
  record->stream = line.id;
  XlaOperatorId op = operators_.instruction(event.stats);
  // Older releases call the outermost annotation `level 0`.
  for (const XlaStat annotation : {XlaStat::tf_op, XlaStat::level_0}) {
    if (op == 0 && event.stats.has(annotation))
      op = operators_.tensorflow_op(without_stats(event.stats.text(annotation)));
  }
  records_.push_back({*record, op, event.stats.number(XlaStat::scope_range_id)});
}

XlaThread& XlaProfile::added_thread(const std::string& name) {
  // No real thread has such an id: they are addresses, hashes, or the system's small numbers.
  constexpr int64_t first_tid = int64_t{1} << 33;
  const int64_t tid = added_threads_.try_emplace(name, first_tid + added_threads_.size()).first->second;
  return thread_of({.pid = catalog_.processes.empty() ? 0 : catalog_.processes.front().pid, .id = tid, .name = name});
}

void XlaProfile::add_asynchronous_thunks() {
  int number = 0;
  for (const std::vector<XlaHostEvent>& lane : join_thunks_to_their_ends(threads_, operators_)) {
    XlaThread& thread = added_thread(fmt::format("asynchronous operators {}", number++));
    thread.events.insert(thread.events.end(), lane.begin(), lane.end());
    thread.sort();
  }
}

/// The tracer can drop a call and keep its record, which still names its operator.
void XlaProfile::add_unrecorded_launches() {
  HashSet<uint64_t> calls;
  for (const XlaThread& thread : threads_) {
    for (const XlaHostEvent& event : thread.events) {
      if (event.kind == XlaHostEvent::Kind::call) calls.insert(event.correlation);
    }
  }
  // Beyond CUPTI's 32 bits.
  uint64_t unused_id = uint64_t{1} << 40;
  HashSet<uint32_t> changed;
  for (auto& [record, op, scope] : records_) {
    if (op == 0 || (record.correlation != 0 && calls.contains(record.correlation))) continue;
    if (record.correlation == 0) record.correlation = ++unused_id;
    calls.insert(record.correlation);
    const int64_t ordinal = catalog_.devices[record.device].ordinal;
    XlaThread& thread = added_thread(fmt::format("launches to GPU {}, stream {}", ordinal, record.stream));
    thread.events.push_back({.start = record.start,
                             .end = record.start,
                             .correlation = record.correlation,
                             .kind = XlaHostEvent::Kind::call});
    changed.insert(thread.index);
  }
  for (const uint32_t thread : changed) threads_[thread].sort();
}

void XlaProfile::add_steps() {
  if (records_.empty() && steps_outrun_thunks(steps_, threads_, operators_)) {
    add_once(catalog_.losses.notes,
             "The annotated steps are not used as iterations, because they end before their work does. Call "
             "jax.block_until_ready in each.");
    return;
  }
  for (const XlaStep& step : steps_) {
    trace_->add(HostSpan{.start = step.start,
                         .end = step.end,
                         .thread = step.thread,
                         .name = catalog_.names.intern("iteration"),
                         .domain = catalog_.names.intern(run_domain)});
  }
}

std::unique_ptr<InMemoryTrace> XlaProfile::finish(std::string_view host_name) && {
  for (XlaThread& thread : threads_) thread.sort();
  add_asynchronous_thunks();
  add_unrecorded_launches();
  add_steps();
  split_command_buffers(records_, operators_, catalog_);
  operators_.describe(catalog_);
  const XlaLaunches launches = find_launches(records_, operators_, catalog_);
  for (XlaThread& thread : threads_) add_with_implied_ranges(std::exchange(thread, {}), operators_, launches, *trace_);
  for (; !records_.empty(); records_.pop_front()) trace_->add(records_.front().record);

  if (catalog_.processes.empty()) trace_->process(0);
  for (Process& process : catalog_.processes) process.name = host_name;
  for (Device& device : catalog_.devices) device = described_device(gpus_, device.ordinal, device.ordinal);
  for (const Overhead& overhead : overheads_) trace_->add(overhead);
  trace_->arrange_by_time();

  if (backward_events_ > 0) {
    catalog_.losses.ignored_events += backward_events_;
    add_once(catalog_.losses.notes, fmt::format("Left out {} bad event{}, with a negative duration.", backward_events_,
                                                backward_events_ == 1 ? "" : "s"));
  }
  if (!other_accelerators_.empty()) {
    note_missing_gpu_work(*trace_, fmt::format("optally does not read another accelerator's events ({})",
                                               fmt::join(other_accelerators_, ", ")));
  }
  count_lost_launches(*trace_);
  return std::move(trace_);
}

}  // namespace optally::trace
