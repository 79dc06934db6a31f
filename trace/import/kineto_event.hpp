#pragma once

#include <algorithm>
#include <array>

#include "trace/import/python_frames.hpp"
#include "trace/import/pytorch_event.hpp"

namespace optally::trace {

/// An event of PyTorch's own traces, which have categories that exports lack.
struct KinetoEvent : PytorchEvent {
  /// What a host event is, if it is neither a range nor a call.
  enum class Extra : uint8_t {
    none,
    overhead,
    /// A kernel as CUPTI's counter mode lists it, with made-up times.
    counter_range,
    /// A call or work of an accelerator whose events are not read.
    other_accelerator,
  };

  /// No profile is taken for this long. PyTorch's times count from up to three months before it, and so does the
  /// duration of an event whose start was lost.
  static constexpr Nanos longest = one_day;

  Extra extra = Extra::none;
  bool is_xpu_call = false;
  /// For a `python_function`.
  std::optional<PythonFrame> frame;
  /// Only for an Extra.
  std::string_view category;
  /// The kernel that a launch names, as those of ROCm do.
  std::string_view launched_kernel;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): JsonEventParser calls these on the derived type.
  void read_category(const char* text) {
    // First, since a trace with stacks is mostly these.
    if (is_string(text, "python_function")) {
      frame = PythonFrame::library;
      return set_host(EventKind::range_begin);
    }
    PytorchEvent::read_category(text);
    if (kind == Kind::unread) return read_extra(text);
    is_xpu_call = is_string(text, "xpu_runtime");
  }

  void read_name() {
    if (name.empty()) return;
    if (frame) {
      frame = classify_python_frame(name);
      if (frame == PythonFrame::library) kind = Kind::unread;
    } else if (name == "[memory]") {
      // Up to 2022 it has no category.
      set_host(EventKind::allocation);
    } else if (host_kind == EventKind::allocation) {
      kind = Kind::unread;
    }
  }

  void read_argument(const char* key, simdjson::ondemand::value& value) {
    if (frame) return;
    if (PytorchEvent::read_argument(key, value)) return;
    // The spelling up to 2022.
    if (is_string(key, "external id")) external_id = parse_integer(value.raw_json_token());
    if (is_string(key, "kernel")) launched_kernel = text_of(value);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  /// Kineto and its forks name a category after the device and the activity, as in `mtia_runtime`.
  static bool is_other_accelerator(std::string_view name) {
    constexpr std::array devices{"mtia", "xpu_", "hpu_", "npu", "NPU", "mlu_", "gcu_", "GCU_", "privateuse1_"};
    constexpr std::array activities{"_runtime", "_driver", "_kernel", "_memcpy", "_memset"};
    if (name.ends_with("_sync")) return false;
    return std::ranges::any_of(devices, [&](const char* device) { return name.starts_with(device); }) ||
           std::ranges::any_of(activities, [&](const char* activity) { return name.ends_with(activity); });
  }

  [[gnu::noinline]] void read_extra(const char* text) {
    // simdjson's padding makes this much readable.
    const std::string_view readable(text, 32);
    category = readable.substr(0, readable.find('"'));
    if (category == "overhead") {
      extra = Extra::overhead;
    } else if (category == "cuda_profiler_range") {
      extra = Extra::counter_range;
    } else if (is_other_accelerator(category)) {
      extra = Extra::other_accelerator;
    }
    if (extra != Extra::none) kind = Kind::host;
  }
};

}  // namespace optally::trace
