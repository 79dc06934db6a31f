// The Chrome traces that `optally export` writes. docs/export.md describes the format.

#include <fmt/format.h>

#include "trace/hash_map.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/json_reader.hpp"
#include "trace/import/json_values.hpp"
#include "trace/import/pytorch_event.hpp"
#include "trace/import/written_order.hpp"
#include "trace/json/chrome_trace.hpp"
#include "trace/sizes.hpp"

namespace optally::trace {
namespace {

using nlohmann::json;

struct ExportedEvent : PytorchEvent {
  static constexpr Nanos longest = INT64_MAX;

  uint8_t end_flags = 0;
  std::string_view domain;
  std::string_view inputs;
  uint64_t order = 0;
  Nanos made_after = 0;
  std::optional<uint32_t> symbol;
  bool orphan = false;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  void read_category(const char* category) {
    if (is_string(category, "gpu_user_annotation")) {
      kind = Kind::decoration;
    } else if (is_string(category, "gpu_graph")) {
      set_gpu(GpuKind::graph);
    } else if (is_string(category, "user_mark")) {
      set_host(EventKind::mark);
    } else {
      PytorchEvent::read_category(category);
    }
  }

  void read_argument(const char* key, simdjson::ondemand::value& value) {
    if (PytorchEvent::read_argument(key, value)) return;
    const auto integer = [&] { return parse_integer(value.raw_json_token()); };
    const auto is_true = [&] { return value.raw_json_token().starts_with("true"); };
    // clang-format off
    if (is_string(key, "order")) order = integer();
    else if (is_string(key, "made after ns")) made_after = integer();
    else if (is_string(key, "symbol")) symbol = integer();
    else if (is_string(key, "captured")) record.captured = integer();
    else if (is_string(key, "inputs")) inputs = text_of(value);
    else if (is_string(key, "domain")) domain = text_of(value);
    else if (is_string(key, "orphan")) orphan = is_true();
    else if (is_string(key, "migration")) record.migration = is_true();
    else if (is_string(key, "start/end") && is_true()) begin_flags |= flag::start_end;
    else if (is_string(key, "clipped start") && is_true()) begin_flags |= flag::clipped;
    else if (is_string(key, "clipped end") && is_true()) end_flags |= flag::clipped;
    else if (is_string(key, "unclosed") && is_true()) end_flags |= flag::unclosed;
    // clang-format on
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// A number that must be below `count`.
uint32_t checked_index(const json& object, const char* key, size_t count) {
  const uint64_t value = whole_number(object.at(key));
  if (value >= count) throw std::runtime_error(fmt::format("the export refers to a missing {} {}", key, value));
  return value;
}

TensorFacts read_tensor(const json& tensor) {
  return {text_bytes(tensor.at("dtype")),
          convert_each(tensor.at("shape"), whole_number),
          convert_each(tensor.at("strides"), whole_number),
          whole_number_or_null(tensor.at("bytes")),
          static_cast<Storage>(checked_index(tensor, "storage", static_cast<size_t>(Storage::view) + 1)),
          text_bytes(tensor.value("alive_until", ""))};
}

Assignment read_assignment(const json& assignment) {
  return {text_bytes(assignment.at("node")), text_bytes(assignment.at("type")), text_bytes(assignment.at("range")),
          static_cast<Pass>(checked_index(assignment, "pass", static_cast<size_t>(Pass::update) + 1))};
}

void read_header(const json& header, Catalog& catalog) {
  if (const int64_t version = whole_number(header.at("version")); version > export_version) {
    throw std::runtime_error(
        fmt::format("this export has version {}, and this optally reads up to version {}; "
                    "install a newer one",
                    version, export_version));
  }
  catalog.processes = convert_each(header.at("processes"), [](const json& process) {
    return Process{whole_number(process.at("pid")), text_bytes(process.at("name")),
                   whole_number_or_null(process.value("rank", json()))};
  });
  catalog.sources = convert_each(header.value("sources", json::array()), text_bytes);
  catalog.devices = convert_each(header.at("devices"), read_pytorch_device);
  catalog.assignments = convert_each(header.value("assignments", json::array()), read_assignment);
  for (const auto& [key, value] : header.at("properties").items())
    catalog.properties[text_bytes(key)] = text_bytes(value);
  for (const json& facts : header.at("operators")) {
    catalog.operators[catalog.names.intern(text_bytes(facts.at("name")))] = with_possible_sizes(
        {text_bytes(facts.at("type")), whole_number_or_null(facts.at("flops")), whole_number_or_null(facts.at("bytes")),
         whole_number_or_null(facts.at("workspace_bytes")), convert_each(facts.at("inputs"), read_tensor),
         convert_each(facts.at("outputs"), read_tensor), whole_number_or_null(facts.value("live_bytes", json()))});
  }
}

Losses read_losses(const json& losses) {
  const auto count = [](const json& value) { return static_cast<uint64_t>(whole_number(value)); };
  return {.complete = losses.at("complete"),
          .gpu_traced = losses.at("gpu_traced"),
          .dropped_records = count(losses.at("dropped_records")),
          .launches_without_record = count(losses.at("launches_without_record")),
          .ignored_events = count(losses.value("ignored_events", json(0))),
          .muted_apis = convert_each(losses.at("muted_apis"), text_bytes),
          .notes = convert_each(losses.at("notes"), text_bytes)};
}

class ExportImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    const JsonLosses losses = read_chrome_trace<ExportedEvent>(file, *this);
    losses.add_to(catalog_.losses);
    trace_->shift(base_time_);
    if (losses.cut_short || losses.bad_events > 0 || has_pairs_ || !order_.apply(*trace_)) trace_->arrange_by_time();
    return std::move(trace_);
  }

  void on_member(std::string_view key, std::string_view value) {
    if (key == R"("optally")") {
      if (std::exchange(has_header_, true)) {
        throw std::runtime_error(R"(the export's "optally" member must come once, before "traceEvents")");
      }
      read_header(parse_json(value), catalog_);
    } else if (key == R"("baseTimeNanoseconds")") {
      base_time_ = whole_number(parse_json(value));
    } else if (key == R"("optallyLosses")") {
      catalog_.losses = read_losses(parse_json(value));
    }
  }

  void on_metadata(std::string_view text) try {
    const MetadataEvent event(text);
    const json& arguments = event.arguments;
    const auto interned = [&](const char* key) { return catalog_.names.intern(text_bytes(arguments.at(key))); };
    const auto process = [&] { return checked_index(arguments, "process", catalog_.processes.size()); };

    if (event.name == "thread_name" && arguments.contains("thread")) {
      tracks_[event.tid] = {.thread = checked_index(arguments, "thread", catalog_.threads.size())};
    } else if (event.name == "thread_name" && arguments.contains("device")) {
      tracks_[event.tid] = {
          .is_gpu = true, .process = process(), .device = checked_index(arguments, "device", catalog_.devices.size())};
    } else if (event.name == "optally_thread") {
      catalog_.threads.push_back({process(), whole_number(arguments.at("tid")), text_bytes(arguments.at("name"))});
    } else if (event.name == "optally_captured") {
      catalog_.captured.push_back({checked_index(arguments, "parent", catalog_.captured.size()), interned("name"),
                                   interned("domain"), arguments.contains("inputs") ? interned("inputs") : 0,
                                   arguments.value("framework", false)});
    } else if (event.name == "optally_overhead") {
      trace_->add(Overhead{process(), whole_number(arguments.at("start")), whole_number(arguments.at("end")),
                           interned("name")});
    } else if (event.name == "optally_symbol") {
      symbols_.push_back(interned("name"));
    }
  } catch (const json::exception& error) {
    throw std::runtime_error(error.what());
  }

  /// These are numbered by their order, so without one the events after it would get the wrong threads or names.
  static void on_unparsed(std::string_view text) {
    for (const std::string_view name : {R"("optally_thread")", R"("optally_symbol")", R"("optally_captured")"}) {
      if (text.find(name) != text.npos) throw std::runtime_error(fmt::format("the export's {} is damaged", name));
    }
  }

  void on_host_event(const ExportedEvent& event) {
    has_pairs_ |= event.phase == 'B' || event.phase == 'b';
    if (event.host_kind == EventKind::allocation) {
      return order_.add_span(trace_->add(event.start, track_of(event).thread, event.allocation()), event.host_kind, 0);
    }
    HostSpan span = converter_.host_span(event, track_of(event).thread, event.order);
    span.domain = converter_.intern(event.domain);
    span.inputs = converter_.intern(event.inputs);
    span.end_flags |= event.end_flags;
    order_.add_span(trace_->add(span), span.kind, event.made_after);
  }

  void on_gpu_event(const ExportedEvent& event) {
    if (event.record.captured >= catalog_.captured.size() || (event.symbol && *event.symbol >= symbols_.size())) {
      throw BadEvent{"the export does not describe its symbol or captured range"};
    }
    has_pairs_ |= event.phase == 'B' || event.phase == 'b';
    const NameId name = kernel_name(event);
    GpuRecord record = converter_.gpu_record(event);
    const Track& track = track_of(event);
    record.name = name;
    record.process = track.process;
    record.device = track.device;
    order_.add_record(trace_->add(record), event.orphan);
  }

 private:
  /// What a `tid` stands for: a thread, or a stream of a process and device.
  struct Track {
    bool is_gpu = false;
    uint32_t thread = 0;
    uint32_t process = 0;
    uint32_t device = 0;
  };

  const Track& track_of(const ExportedEvent& event) const {
    const auto found = tracks_.find(event.tid);
    if (found == tracks_.end() || found->second.is_gpu != (event.kind == JsonEvent::Kind::gpu)) {
      throw BadEvent{"the export does not describe its track"};
    }
    return found->second;
  }

  NameId kernel_name(const ExportedEvent& event) {
    if (event.symbol) return symbols_[*event.symbol];
    return event.record.kind == GpuKind::kernel ? converter_.intern(event.name) : 0;
  }

  std::unique_ptr<InMemoryTrace> trace_ = std::make_unique<InMemoryTrace>();
  Catalog& catalog_ = trace_->catalog();
  PytorchEventConverter converter_{catalog_};
  WrittenOrder order_{trace_->store()};
  bool has_header_ = false;
  /// An export has no begins and ends of its own, so a file with any has been rewritten.
  bool has_pairs_ = false;
  Nanos base_time_ = 0;
  HashMap<int64_t, Track> tracks_;
  /// The kernels' mangled names.
  std::vector<NameId> symbols_;
};

}  // namespace

const Importer export_importer{
    .match = [](TraceFile& file) { return file.has_json_member("optally") ? Match::yes : Match::no; },
    .load = [](TraceFile& file) { return ExportImport().load(file); },
};

}  // namespace optally::trace
