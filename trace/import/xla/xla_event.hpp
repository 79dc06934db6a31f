// An event of XLA's profiler, which JAX and TensorFlow 2 share, as both of its file formats have it.
#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string_view>

#include "trace/event.hpp"

namespace optally::trace {

/// The values that are read from an event or a plane. XPlane calls them stats, and JSON has them as `args`.
#define OPTALLY_EACH_XLA_STAT(X)              \
  X(addr, "addr")                             \
  X(allocation_bytes, "allocation_bytes")     \
  X(allocator_name, "allocator_name")         \
  X(bytes_allocated, "bytes_allocated")       \
  X(context_id, "context_id")                 \
  X(correlation_id, "correlation_id")         \
  X(cuda_graph_exec_id, "cuda_graph_exec_id") \
  X(hlo_module, "hlo_module")                 \
  X(hlo_op, "hlo_op")                         \
  X(kernel_details, "kernel_details")         \
  X(level_0, "level 0")                       \
  X(long_name, "long_name")                   \
  X(memcpy_details, "memcpy_details")         \
  X(memset_details, "memset_details")         \
  X(name, "name")                             \
  X(prefix, "prefix")                         \
  X(program_id, "program_id")                 \
  X(scope_range_id, "scope_range_id")         \
  X(shape, "shape")                           \
  X(step_name, "step_name")                   \
  X(step_num, "step_num")                     \
  X(tf_op, "tf_op")

#define OPTALLY_XLA_STAT_ID(id, text) id,
enum class XlaStat : uint8_t { OPTALLY_EACH_XLA_STAT(OPTALLY_XLA_STAT_ID) };
#undef OPTALLY_XLA_STAT_ID

#define OPTALLY_XLA_STAT_NAME(id, text) text,
inline constexpr auto xla_stat_names = std::to_array<std::string_view>({OPTALLY_EACH_XLA_STAT(OPTALLY_XLA_STAT_NAME)});
#undef OPTALLY_XLA_STAT_NAME

inline std::optional<XlaStat> xla_stat_named(std::string_view name) {
  for (size_t index = 0; index < xla_stat_names.size(); ++index) {
    if (xla_stat_names[index] == name) return static_cast<XlaStat>(index);
  }
  return std::nullopt;
}

/// The number that `text` starts with, or 0. Unsigned ones wrap around, as they do in a protocol buffer.
inline int64_t leading_integer(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  uint64_t value = 0;
  std::from_chars(text.data() + (is_negative ? 1 : 0), text.data() + text.size(), value);
  return static_cast<int64_t>(is_negative ? -value : value);
}

/// JSON has every value as text.
struct XlaValue {
  std::string_view text;
  int64_t integer = 0;

  int64_t number() const { return text.empty() ? integer : leading_integer(text); }
};

class XlaStats {
 public:
  void clear() { present_ = 0; }
  void set(XlaStat stat, XlaValue value) {
    present_ |= 1U << static_cast<int>(stat);
    values_[static_cast<size_t>(stat)] = value;
  }

  bool has(XlaStat stat) const { return (present_ >> static_cast<int>(stat) & 1) != 0; }
  /// These are empty or 0 if it is missing.
  std::string_view text(XlaStat stat) const { return has(stat) ? values_[static_cast<size_t>(stat)].text : ""; }
  int64_t number(XlaStat stat) const { return has(stat) ? values_[static_cast<size_t>(stat)].number() : 0; }

 private:
  static_assert(xla_stat_names.size() <= 32);
  uint32_t present_ = 0;
  std::array<XlaValue, xla_stat_names.size()> values_;
};

/// What a host event is, as far as its name says.
struct XlaHostName {
  enum class Kind : uint8_t { unread, range, op, op_end, allocation, overhead };

  Kind kind = Kind::range;
  NameId name = 0;
  /// An XlaOperatorId.
  uint32_t op = 0;
};

/// What is worked out once for all the events of one name.
struct XlaNameCache {
  std::optional<XlaHostName> on_host;
  NameId as_kernel = 0;

  bool is_unread() const { return on_host && on_host->kind == XlaHostName::Kind::unread; }
};

struct XlaEvent {
  /// In full, where the file also has a short name to display.
  std::string_view name;
  Nanos start = 0;
  Nanos end = 0;
  const XlaStats& stats;
  /// A format that does not number its names passes an empty one each time.
  XlaNameCache& cache;
};

}  // namespace optally::trace
