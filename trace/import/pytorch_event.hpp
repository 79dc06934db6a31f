// The categories and arguments of PyTorch's profiler, which optally's exports use too.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "trace/catalog.hpp"
#include "trace/import/json_event.hpp"
#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

struct PytorchEvent : JsonEvent {
  Api api = Api::runtime;
  uint8_t begin_flags = 0;
  /// The JSON text of an operator's `Input Dims`, `Input type` and `Concrete Inputs`.
  std::string_view sizes;
  std::string_view types;
  std::string_view values;
  uint64_t external_id = 0;
  std::optional<int64_t> device;
  std::optional<uint32_t> stream;
  /// The sum of static and dynamic.
  uint32_t shared_bytes = 0;
  /// The fields that the category and the arguments give directly. A call's correlation id is here too.
  GpuRecord record;
  struct {
    std::string_view operation, dtype, group, ranks;
    int64_t elements_in = 0;
    int64_t elements_out = 0;
  } collective;

  AutogradLink autograd;
  /// Of a `[memory]` event.
  Allocation memory;
  int64_t memory_device_type = 0;

  /// PyTorch numbers the CPU 0, and gives pinned memory as the CPU's too.
  Allocation allocation() const {
    Allocation result = memory;
    if (memory_device_type == 0 || result.device < 0) result.device = Allocation::on_host;
    return result;
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  void read_category(const char* category);
  /// Returns whether it knows the key.
  bool read_argument(const char* key, simdjson::ondemand::value& value);
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 protected:
  void set_host(EventKind what) {
    kind = Kind::host;
    host_kind = what;
  }

  void set_gpu(GpuKind what) {
    kind = Kind::gpu;
    record.kind = what;
  }
};

/// Turns events into the parts of a trace, and adds their names and collectives to the catalog.
class PytorchEventConverter {
 public:
  explicit PytorchEventConverter(Catalog& catalog) : catalog_(catalog) {}

  NameId intern(std::string_view text);
  /// `range_id` is the HostSpan::id of anything but a call.
  HostSpan host_span(const PytorchEvent& event, uint32_t thread, uint64_t range_id);
  /// It leaves the name, process and device to the caller.
  GpuRecord gpu_record(const PytorchEvent& event);

 private:
  Catalog& catalog_;
  std::string bytes_;
  std::string inputs_;
};

/// An element of `deviceProperties`.
Device read_pytorch_device(const nlohmann::json& device);

}  // namespace optally::trace
