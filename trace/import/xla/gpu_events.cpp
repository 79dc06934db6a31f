#include "trace/import/xla/gpu_events.hpp"

#include <algorithm>

namespace optally::trace {
namespace {

/// Visits the pairs of a text such as `regs:38 grid:160,1,1`.
void each_detail(std::string_view details, auto visit) {
  while (!details.empty()) {
    const std::string_view pair = details.substr(0, details.find(' '));
    details.remove_prefix(std::min(pair.size() + 1, details.size()));
    if (const size_t colon = pair.find(':'); colon != std::string_view::npos)
      visit(pair.substr(0, colon), pair.substr(colon + 1));
  }
}

void read_extents(std::string_view text, std::array<uint32_t, 3>& extents) {
  for (uint32_t& extent : extents) {
    extent = leading_integer(text);
    text.remove_prefix(text.find(',') + 1);
  }
}

MemoryKind xla_memory_kind(std::string_view name) {
  // In the order of MemoryKind.
  constexpr auto names = std::to_array<std::string_view>(
      {"unknown", "pageable", "pinned", "device", "array", "managed", "device_static", "managed_static"});
  const auto* const found = std::ranges::find(names, name);
  return found != names.end() ? static_cast<MemoryKind>(found - names.begin()) : MemoryKind::unknown;
}

struct XlaCopy {
  std::string_view name;
  CopyKind kind;
  std::string_view function;
  std::string_view asynchronous_function;
};

const XlaCopy& xla_copy_named(std::string_view name) {
  static constexpr auto copies = std::to_array<XlaCopy>({
      {"MemcpyH2D", CopyKind::h_to_d, "cuMemcpyHtoD", "cuMemcpyHtoDAsync"},
      {"MemcpyD2H", CopyKind::d_to_h, "cuMemcpyDtoH", "cuMemcpyDtoHAsync"},
      {"MemcpyD2D", CopyKind::d_to_d, "cuMemcpyDtoD", "cuMemcpyDtoDAsync"},
      {"MemcpyP2P", CopyKind::p_to_p, "cuMemcpyPeer", "cuMemcpyPeerAsync"},
      {"MemcpyOther", CopyKind::unknown, "cuMemcpy", "cuMemcpyAsync"},
  });
  return *std::ranges::find(copies.begin(), copies.end() - 1, name, &XlaCopy::name);
}

bool is_xla_copy(const XlaEvent& event) {
  return event.stats.has(XlaStat::memcpy_details) || event.name.starts_with("Memcpy");
}

bool is_xla_memset(const XlaEvent& event) { return event.stats.has(XlaStat::memset_details) || event.name == "Memset"; }

/// The tracers' names for events that are neither kernels, copies nor memsets.
bool is_other_activity(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"CudaGraph", "Generic", "HostRegister", "HostUnregister",
                                                          "MemoryAlloc", "MemoryFree", "MemoryResidency", "Overhead",
                                                          "Synchronization", "UnifiedMemory"});
  return std::ranges::find(names, name) != names.end();
}

/// As in `cuLaunchKernel`, and unlike the kernels of cuDNN and CUTLASS.
bool is_api_function(std::string_view name) {
  return std::ranges::any_of(std::to_array<std::string_view>({"cu", "cuda", "hip"}), [&](std::string_view api) {
    return name.starts_with(api) && name.size() > api.size() && name[api.size()] >= 'A' && name[api.size()] <= 'Z';
  });
}

}  // namespace

std::optional<GpuRecord> xla_gpu_record(const XlaEvent& event) {
  const XlaStats& stats = event.stats;
  GpuRecord record{.start = event.start, .end = event.end};
  record.correlation = stats.number(XlaStat::correlation_id);
  // Written as `$$1`.
  const std::string_view context = stats.text(XlaStat::context_id);
  record.context = leading_integer(context.substr(context.rfind('$') + 1));

  std::string_view details = stats.text(XlaStat::kernel_details);
  if (is_xla_copy(event)) {
    record.kind = GpuKind::memcpy;
    record.copy = xla_copy_named(event.name).kind;
    details = stats.text(XlaStat::memcpy_details);
  } else if (is_xla_memset(event)) {
    record.kind = GpuKind::memset;
    details = stats.text(XlaStat::memset_details);
  } else if (details.empty() && stats.has(XlaStat::cuda_graph_exec_id)) {
    record.kind = GpuKind::graph;
  } else if (details.empty() && is_other_activity(event.name)) {
    return std::nullopt;
  }

  each_detail(details, [&](std::string_view key, std::string_view value) {
    // clang-format off
    if (key == "grid") read_extents(value, record.grid);
    else if (key == "block") read_extents(value, record.block);
    else if (key == "regs") record.registers = leading_integer(value);
    else if (key == "static_shared" || key == "shm" || key == "group_mem") record.static_shared_bytes = leading_integer(value);
    else if (key == "dynamic_shared") record.dynamic_shared_bytes = leading_integer(value);
    else if (key == "size" || key == "num_bytes") record.bytes = leading_integer(value);
    else if (key == "kind_src") record.source = xla_memory_kind(value);
    else if (key == "kind_dst" || key == "kind") record.destination = xla_memory_kind(value);
    // clang-format on
  });
  return record;
}

std::string_view xla_api_name(const XlaEvent& event) {
  const auto is_asynchronous = [&](XlaStat details) {
    return event.stats.text(details).find("async:0") == std::string_view::npos;
  };
  // A graph's launch is `cuGraphLaunch (CudaGraph:3)`.
  if (is_api_function(event.name)) return event.name.substr(0, event.name.find(' '));
  if (is_xla_copy(event)) {
    const XlaCopy& copy = xla_copy_named(event.name);
    return is_asynchronous(XlaStat::memcpy_details) ? copy.asynchronous_function : copy.function;
  }
  if (is_xla_memset(event)) return is_asynchronous(XlaStat::memset_details) ? "cuMemsetAsync" : "cuMemset";
  return is_other_activity(event.name) ? event.name : "cuLaunchKernel";
}

std::optional<Allocation> xla_allocation(const XlaEvent& event) {
  constexpr int64_t most_bytes = int64_t{1} << 50;
  const auto size = [&](XlaStat stat) { return std::clamp<int64_t>(event.stats.number(stat), 0, most_bytes); };
  Allocation allocation{.bytes = size(XlaStat::allocation_bytes),
                        .address = static_cast<uint64_t>(event.stats.number(XlaStat::addr))};
  if (event.name == "MemoryDeallocation") allocation.bytes = -allocation.bytes;

  const std::string_view allocator = event.stats.text(XlaStat::allocator_name);
  for (const std::string_view prefix : {"GPU_", "gpu_async_"}) {
    if (!allocator.starts_with(prefix)) continue;
    const std::string_view ordinal = allocator.substr(prefix.size());
    if (ordinal.find_first_of("0123456789") != 0) return std::nullopt;
    allocation.device = static_cast<uint16_t>(leading_integer(ordinal));
    allocation.allocated = size(XlaStat::bytes_allocated);
  }
  // The host has several allocators, so no one total holds for it.
  return allocation;
}

}  // namespace optally::trace
