// The profile that ONNX Runtime writes with `enable_profiling`: an array of events in whole microseconds. Each node has
// one called `NAME_kernel_time`. A build with CUPTI puts the node's kernels and copies after it, and no API calls.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "trace/import/importer.hpp"
#include "trace/import/json_import.hpp"
#include "trace/import/json_values.hpp"
#include "trace/normalise/lost_launches.hpp"
#include "trace/normalise/nodes.hpp"

namespace optally::trace {
namespace {

struct OrtEvent : JsonEvent {
  bool is_node = false;
  std::string_view type;
  std::string_view provider;
  /// The JSON text of lists such as `[{"float": [1, 3]}]`.
  std::string_view inputs;
  std::string_view outputs;
  /// For GPU work, the name of the event that launched it.
  std::string_view parent;
  GpuRecord record;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  void read_category(const char* category) {
    is_node = is_string(category, "Node");
    if (is_node || is_string(category, "Session")) kind = Kind::host;
    if (is_string(category, "Kernel")) kind = Kind::gpu;
  }

  /// Older releases put an empty event on each side of a node.
  void read_name() {
    if (is_node && (name.ends_with("_fence_before") || name.ends_with("_fence_after"))) kind = Kind::unread;
  }

  void read_argument(const char* key, simdjson::ondemand::value& value) {
    // A copy has -1 for its grid and block.
    const auto count = [&] {
      return static_cast<uint32_t>(std::max<int64_t>(parse_integer(value.raw_json_token()), 0));
    };
    // clang-format off
    if (is_string(key, "op_name")) type = text_of(value);
    else if (is_string(key, "provider")) provider = text_of(value);
    else if (is_string(key, "input_type_shape")) inputs = value.raw_json();
    else if (is_string(key, "output_type_shape")) outputs = value.raw_json();
    else if (is_string(key, "parent_name")) parent = text_of(value);
    else if (is_string(key, "stream")) record.stream = count();
    else if (is_string(key, "grid_x")) record.grid[0] = count();
    else if (is_string(key, "grid_y")) record.grid[1] = count();
    else if (is_string(key, "grid_z")) record.grid[2] = count();
    else if (is_string(key, "block_x")) record.block[0] = count();
    else if (is_string(key, "block_y")) record.block[1] = count();
    else if (is_string(key, "block_z")) record.block[2] = count();
    // clang-format on
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// Empty if the list cannot be read.
std::vector<TensorFacts> read_ort_tensors(std::string_view list) try {
  if (list.empty()) return {};
  return convert_each(parse_json(list), [](const nlohmann::json& tensor) {
    if (!tensor.is_object() || tensor.empty()) throw std::runtime_error("not a tensor");
    std::string dtype = tensor.begin().key();
    if (dtype == "float") dtype = "float32";
    if (dtype == "double") dtype = "float64";
    return TensorFacts{.dtype = dtype, .shape = convert_each(tensor.front(), whole_number)};
  });
} catch (const std::runtime_error&) {
  return {};
} catch (const nlohmann::json::exception&) {
  return {};
}

/// As Event::inputs.
std::string ort_inputs_text(const std::vector<TensorFacts>& tensors) {
  std::vector<std::vector<int64_t>> sizes;
  std::vector<std::string_view> types;
  for (const TensorFacts& tensor : tensors) {
    sizes.push_back(tensor.shape);
    types.push_back(tensor.dtype);
  }
  return fmt::format("sizes = {}, types = {}", sizes, types);
}

std::optional<CopyKind> ort_copy_kind(std::string_view name) {
  // In the order of CopyKind.
  constexpr auto names = std::to_array<std::string_view>(
      {"<unknown>", "MemcpyHostToDevice", "MemcpyDeviceToHost", "MemcpyHostToDeviceArray", "MemcpyDeviceArrayToHost",
       "MemcpyDeviceArrayToDeviceArray", "MemcpyDeviceArrayToDevice", "MemcpyDeviceToDeviceArray",
       "MemcpyDeviceToDevice", "MemcpyHostToHost"});
  const auto* const found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<CopyKind>(found - names.begin()));
}

bool is_gpu_provider(std::string_view provider) {
  constexpr std::array prefixes{"CUDA", "Tensorrt", "NvTensorRT", "ROCM", "MIGraphX", "Dml", "WebGpu", "JsExecution"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return provider.starts_with(prefix); });
}

/// An operator owns all that is inside it. These are plain ranges, so that the nodes of their subgraphs get the rows.
bool runs_subgraph(const OrtEvent& event) {
  return event.type == "If" || event.type == "Loop" || event.type == "Scan" || event.type == "BeamSearch" ||
         event.type == "WhisperBeamSearch" || event.type == "GreedySearch" || event.type == "Sampling";
}

class OrtImport : JsonImport {
 public:
  std::unique_ptr<Source> load(TraceFile& file) && {
    read_events<OrtEvent>(file, *this);
    catalog_.properties.emplace(iteration_property, "model_run");
    note_limit_of_events();
    describe_providers();
    separate_nodes(*trace_, std::move(nodes_));
    add_work();
    if (!gpu_provider_.empty() && trace_->records().empty()) {
      note_missing_gpu_work(*trace_, fmt::format("{} only queues a node's work, and the profile has no kernels. For "
                                                 "CUDA, that takes a build with --enable_cuda_profiling",
                                                 gpu_provider_));
    }
    return arranged();
  }

  void on_host_event(const OrtEvent& event) {
    HostSpan span = span_of(event, trace_->thread(event.pid, event.tid), 0);
    if (event.is_node) {
      span.name = node_name(event);
      if (!runs_subgraph(event)) span.inputs = describe_node(span.name, event);
      if (!event.provider.empty()) provider_of_node_.try_emplace(span.name, event.provider);
      if (gpu_provider_.empty() && is_gpu_provider(event.provider)) gpu_provider_ = event.provider;
    } else {
      span.name = intern(event.name);
    }
    // Of ranges with the same times, the run is the outermost and a node the innermost.
    span.id = event.is_node ? 2 : event.name == "model_run" ? 0 : 1;
    const uint32_t index = trace_->add(span);
    if (event.is_node) nodes_.push_back(index);
    latest_of_name_[written_names_.intern(event.name)] = index;
  }

  void on_gpu_event(const OrtEvent& event) {
    GpuRecord record = event.record;
    record.start = event.start;
    record.end = event.end;
    record.timed = event.has_duration;
    if (const std::optional<CopyKind> copy = ort_copy_kind(event.name)) {
      record.kind = GpuKind::memcpy;
      record.copy = *copy;
    } else {
      record.name = intern(event.name);
    }
    work_.push_back({record, launcher_of(event)});
  }

 private:
  struct Work {
    GpuRecord record;
    /// An index into the spans.
    std::optional<uint32_t> launcher;
  };

  NameId node_name(const OrtEvent& event) {
    constexpr std::string_view suffix = "_kernel_time";
    std::string_view node = event.name;
    if (node.ends_with(suffix)) node.remove_suffix(suffix.size());
    if (runs_subgraph(event)) return intern(fmt::format("{} ({})", event.type, node));
    return intern(event.type.empty() ? std::string(node) : fmt::format("{}: {}", event.type, node));
  }

  /// Gives the node its facts, and returns this call's inputs. A node whose shapes change keeps only its type.
  NameId describe_node(NameId node, const OrtEvent& event) {
    const auto [known, is_new] =
        inputs_of_call_.try_emplace(written_names_.intern(fmt::format("{} {} {}", node, event.inputs, event.outputs)));
    if (!is_new) return known->second;
    OperatorFacts facts{.type = std::string(catalog_.names[intern(event.type)]),
                        .inputs = read_ort_tensors(event.inputs),
                        .outputs = read_ort_tensors(event.outputs)};
    known->second = facts.inputs.empty() ? 0 : intern(ort_inputs_text(facts.inputs));
    if (const auto [first, added] = catalog_.operators.try_emplace(node, facts); !added && first->second != facts) {
      first->second = {.type = facts.type};
    }
    return known->second;
  }

  /// Work is written right after its launcher. Older releases give it only that node's type, and no `parent_name`.
  std::optional<uint32_t> launcher_of(const OrtEvent& event) {
    if (event.parent.empty()) return event.type.empty() || nodes_.empty() ? std::nullopt : std::optional(nodes_.back());
    const auto found = latest_of_name_.find(written_names_.intern(event.parent));
    return found == latest_of_name_.end() ? std::nullopt : std::optional(found->second);
  }

  void add_work() {
    for (auto& [record, launcher] : work_) {
      record.device = trace_->device(0);
      if (launcher) {
        add_work_of_range(*trace_, *launcher, record);
      } else {
        if (catalog_.processes.empty()) trace_->process(0);
        trace_->add(record);
      }
    }
  }

  /// ONNX Runtime gives the CPU every node that a GPU's provider does not take, and does not say so.
  void describe_providers() {
    std::map<std::string_view, size_t> counts;
    for (const auto& [node, provider] : provider_of_node_) ++counts[provider];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [provider, count] : counts) {
      parts.push_back(fmt::format("{} for {} node{}", provider, count, count == 1 ? "" : "s"));
    }
    if (!parts.empty()) catalog_.properties["providers"] = fmt::to_string(fmt::join(parts, ", "));
    if (const auto on_cpu = counts.find("CPUExecutionProvider"); on_cpu != counts.end() && !gpu_provider_.empty()) {
      catalog_.losses.notes.push_back(fmt::format("{} of {} nodes ran on the CPU, not on {}.", on_cpu->second,
                                                  provider_of_node_.size(), gpu_provider_));
    }
  }

  /// ONNX Runtime says so only in its log.
  void note_limit_of_events() {
    constexpr uint64_t limit = 1'000'000;
    if (trace_->spans().size() + catalog_.losses.ignored_events != limit) return;
    catalog_.losses.complete = false;
    catalog_.losses.notes.emplace_back("ONNX Runtime stopped recording at its limit of a million events.");
  }

  std::vector<uint32_t> nodes_;
  std::vector<Work> work_;
  /// The keys of the next two, which are no names of the trace.
  Names written_names_;
  HashMap<NameId, uint32_t> latest_of_name_;
  HashMap<NameId, NameId> inputs_of_call_;
  HashMap<NameId, std::string> provider_of_node_;
  std::string gpu_provider_;
};

Match match_onnxruntime(TraceFile& file) {
  const bool has_session = file.has_json_string("cat", "Session") &&
                           std::ranges::any_of(file.json_strings("name"), [](std::string_view name) {
                             return name == "session_initialization" || name == "model_run";
                           });
  const bool has_nodes = file.has_json_string("cat", "Node") && !file.json_strings("op_name").empty();
  return has_session || has_nodes ? Match::yes : Match::no;
}

}  // namespace

const Importer onnxruntime_importer{
    .match = match_onnxruntime,
    .load = [](TraceFile& file) { return OrtImport().load(file); },
};

}  // namespace optally::trace
