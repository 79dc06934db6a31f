#include "trace/import/pytorch_event.hpp"

#include <algorithm>

#include "trace/import/json_values.hpp"
#include "trace/json/chrome_trace.hpp"
#include "trace/json/text.hpp"

namespace optally::trace {
namespace {

void parse_triple(simdjson::ondemand::value value, std::array<uint32_t, 3>& triple) {
  simdjson::ondemand::array array;
  if (value.get(array) != simdjson::SUCCESS) return;
  for (size_t index = 0; simdjson::ondemand::value element : array) {
    if (index < triple.size()) triple[index++] = parse_integer(element.raw_json_token());
  }
}

/// The index in `words` of the text between `before` and `after` in `name`; 0, for unknown, if it is not there.
uint8_t find_word(std::span<const std::string_view> words, std::string_view name, std::string_view before,
                  std::string_view after) {
  const size_t start = name.find(before);
  if (start == std::string_view::npos) return 0;
  name.remove_prefix(start + before.size());
  return (std::ranges::find(words, name.substr(0, name.find(after))) - words.begin()) % words.size();
}

/// Reads names such as "Memcpy HtoD (Pinned -> Device)" and "Memset (Device)".
void read_transfer(std::string_view name, GpuRecord& record) {
  if (record.kind == GpuKind::memset) {
    record.destination = MemoryKind{find_word(memory_words, name, "(", ")")};
    return;
  }
  record.copy = CopyKind{find_word(copy_words, name, "Memcpy ", " ")};
  record.source = MemoryKind{find_word(memory_words, name, "(", " -> ")};
  record.destination = MemoryKind{find_word(memory_words, name, " -> ", ")")};
  // ROCm's names before PyTorch 2.5.
  if (name == "CopyHostToDevice") record.copy = CopyKind::h_to_d;
  if (name == "CopyDeviceToHost") record.copy = CopyKind::d_to_h;
  if (name == "CopyDeviceToDevice") record.copy = CopyKind::d_to_d;
}

}  // namespace

// The capitalised categories are PyTorch's spellings up to 2022.
void PytorchEvent::read_category(const char* category) {
  if (is_string(category, "cpu_op") || is_string(category, "Operator")) {
    set_host(EventKind::range_begin);
    begin_flags |= flag::framework;
  } else if (is_string(category, "user_annotation")) {
    set_host(EventKind::range_begin);
  } else if (is_string(category, "cuda_runtime") || is_string(category, "Runtime") ||
             is_string(category, "xpu_runtime")) {
    set_host(EventKind::call);
  } else if (is_string(category, "cuda_driver")) {
    set_host(EventKind::call);
    api = Api::driver;
  } else if (is_string(category, "kernel") || is_string(category, "Kernel")) {
    set_gpu(GpuKind::kernel);
  } else if (is_string(category, "gpu_memcpy") || is_string(category, "Memcpy")) {
    set_gpu(GpuKind::memcpy);
  } else if (is_string(category, "gpu_memset") || is_string(category, "Memset")) {
    set_gpu(GpuKind::memset);
  } else if (is_string(category, "cpu_instant_event")) {
    set_host(EventKind::allocation);
  }
}

bool PytorchEvent::read_argument(const char* key, simdjson::ondemand::value& value) {
  const auto integer = [&] { return parse_integer(value.raw_json_token()); };
  // clang-format off
  if (is_string(key, "External id")) external_id = integer();
  else if (is_string(key, "correlation")) record.correlation = integer();
  else if (is_string(key, "device")) device = integer();
  else if (is_string(key, "context")) record.context = integer();
  else if (is_string(key, "stream")) stream = integer();
  else if (is_string(key, "bytes")) record.bytes = integer();
  else if (is_string(key, "grid")) parse_triple(value, record.grid);
  else if (is_string(key, "block")) parse_triple(value, record.block);
  else if (is_string(key, "registers per thread")) record.registers = integer();
  else if (is_string(key, "shared memory")) shared_bytes = integer();
  else if (is_string(key, "dynamic shared memory")) record.dynamic_shared_bytes = integer();
  else if (is_string(key, "Input Dims") || is_string(key, "Input dims")) sizes = value.raw_json();
  else if (is_string(key, "Input type")) types = value.raw_json();
  else if (is_string(key, "Concrete Inputs")) values = value.raw_json();
  else if (is_string(key, "Sequence number")) autograd.sequence = std::max<int64_t>(integer(), -1) + 1;
  else if (is_string(key, "Fwd thread id")) autograd.forward_thread = integer();
  else if (is_string(key, "Bytes")) memory.bytes = integer();
  else if (is_string(key, "Addr")) memory.address = integer();
  else if (is_string(key, "Total Allocated")) memory.allocated = integer();
  else if (is_string(key, "Total Reserved")) memory.reserved = integer();
  else if (is_string(key, "Device Id")) memory.device = static_cast<int32_t>(integer());
  else if (is_string(key, "Device Type")) memory_device_type = integer();
  else if (is_string(key, "Collective name")) collective.operation = text_of(value);
  else if (is_string(key, "dtype")) collective.dtype = text_of(value);
  else if (is_string(key, "Process Group Description")) collective.group = text_of(value);
  else if (is_string(key, "Process Group Ranks")) collective.ranks = text_of(value);
  else if (is_string(key, "In msg nelems")) collective.elements_in = integer();
  else if (is_string(key, "Out msg nelems")) collective.elements_out = integer();
  else return false;
  // clang-format on
  return true;
}

NameId PytorchEventConverter::intern(std::string_view text) {
  return text.empty() ? 0 : catalog_.names.intern(restore_bytes(text, bytes_));
}

HostSpan PytorchEventConverter::host_span(const PytorchEvent& event, uint32_t thread, uint64_t range_id) {
  HostSpan span{.start = event.start,
                .end = event.end,
                .id = event.host_kind == EventKind::call ? event.record.correlation : range_id,
                .thread = thread,
                .name = intern(event.name),
                .kind = event.host_kind,
                .api = event.api,
                .begin_flags = static_cast<uint8_t>(event.begin_flags | event.phase_begin_flags()),
                .end_flags = event.phase_end_flags(),
                .autograd = event.autograd.sequence != 0 ? event.autograd : AutogradLink()};
  if (!event.sizes.empty()) {
    inputs_.assign("sizes = ").append(event.sizes).append(", types = ").append(event.types);
    span.inputs = catalog_.names.intern(inputs_.append(", values = ").append(event.values));
  }
  return span;
}

GpuRecord PytorchEventConverter::gpu_record(const PytorchEvent& event) {
  GpuRecord record = event.record;
  record.start = event.start;
  record.end = event.end;
  record.timed = event.has_duration;
  record.stream = event.stream.value_or(event.tid);
  record.static_shared_bytes = event.shared_bytes - record.dynamic_shared_bytes;
  if (record.kind == GpuKind::memcpy || record.kind == GpuKind::memset) read_transfer(event.name, record);
  if (const auto& given = event.collective; !given.operation.empty()) {
    record.collective = catalog_.collectives.size();
    catalog_.collectives.push_back({intern(given.operation), intern(given.dtype), intern(given.group),
                                    intern(given.ranks), given.elements_in, given.elements_out});
  }
  return record;
}

Device read_pytorch_device(const nlohmann::json& device) {
  const auto optional = [&](const char* key) -> uint64_t {
    return whole_number_or_null(device.value(key, nlohmann::json())).value_or(0);
  };
  return {.ordinal = whole_number(device.at("id")),
          .name = text_bytes(device.value("name", nlohmann::json(""))),
          .compute_major = static_cast<uint32_t>(optional("computeMajor")),
          .compute_minor = static_cast<uint32_t>(optional("computeMinor")),
          .multiprocessors = static_cast<uint32_t>(optional("numSms")),
          .clock_khz = optional("clockKHz"),
          .memory_bytes = optional("totalGlobalMem"),
          .memory_bytes_per_second = optional("memoryBytesPerSecond")};
}

}  // namespace optally::trace
