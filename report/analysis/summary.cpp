#include "report/analysis/summary.hpp"

#include <fmt/ranges.h>

#include <map>

#include "report/units.hpp"

namespace optally::report {
namespace {

std::string describe_devices(const Profile& profile) {
  std::map<std::string_view, int> counts;
  for (const DeviceUse& use : profile.devices) ++counts[use.device.name];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    const std::string_view shown = name.empty() ? "unnamed GPU" : name;
    parts.push_back(count == 1 ? std::string(shown) : fmt::format("{} x {}", count, shown));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_setup(const Profile& profile) {
  std::vector<std::string_view> parts{profile.property("graph"), profile.property("dtype"),
                                      profile.optimized() ? "optimized" : "",
                                      profile.is_run() && profile.trains() ? "training" : ""};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> list_warnings(const Profile& profile, const Summary& summary) {
  const trace::Losses& losses = profile.losses;
  std::vector<std::string> lines;
  const auto count = [&](uint64_t number, std::string_view noun, std::string_view rest) {
    if (number > 0) lines.push_back(fmt::format("{} {}", count_of(number, noun), rest));
  };
  const auto says_why_untraced = [](const std::string& note) { return note.starts_with("GPU work was not traced"); };
  if (!losses.gpu_traced && std::ranges::none_of(losses.notes, says_why_untraced)) {
    lines.emplace_back("GPU work was not traced, so any that ran is missing from this report.");
  }
  if (profile.property("replay_skipped") == "1") {
    lines.emplace_back(
        "--optimize did not replay a CUDA graph, since GPU work was not traced: kernels were launched one by one.");
  }
  if (!losses.complete) lines.emplace_back("The trace is incomplete: the recording did not finish, or is cut short.");
  count(losses.dropped_records, "record", "dropped while recording; totals are too low by that much.");
  count(losses.launches_without_record, "launch", "left no GPU record.");
  count(summary.untimed_records, "GPU record", "could not be timed: counted as calls, and left out of durations.");
  count(profile.unclosed_ranges, "range", "never closed: counted up to the last moment recorded.");
  count(profile.iteration_wall.untimed(), "iteration", "cut short: left out of iteration times.");
  if (!losses.muted_apis.empty()) {
    lines.push_back(
        fmt::format("Not recorded, for speed (--api all records them): {}.", fmt::join(losses.muted_apis, ", ")));
  }
  lines.insert(lines.end(), losses.notes.begin(), losses.notes.end());
  if (summary.ran_on_cpu) std::erase_if(lines, says_why_untraced);
  return lines;
}

}  // namespace

Summary::Summary(const Profile& profile)
    : device(profile.property("device")),
      setup(describe_setup(profile)),
      ran_on_cpu(profile.property("backend") == "cpu"),
      iterations(std::max(profile.iteration_wall.calls(), std::max<int64_t>(profile.traces, 1))) {
  if (device.empty()) device = describe_devices(profile);
  for (uint32_t row = 0; row < profile.gpu.size(); ++row) {
    gpu += profile.gpu[row].total();
    gpu_calls += profile.gpu[row].calls();
    untimed_records += profile.gpu[row].untimed();
  }
  for (uint32_t row = 0; row < profile.api.size(); ++row) api += profile.api[row].total();
  for (uint32_t row = 0; row < profile.operators.size(); ++row) {
    operators += profile.measure(profile.operators[row].times).total();
  }
  for (const DeviceUse& use : profile.devices) {
    gpu_busy += use.busy;
    gpu_span += use.span;
    available += use.wall;
  }
  if (profile.on_host()) {
    available = profile.wall;
    overlap = operators - profile.operators_open;
    idle = available - profile.operators_open;
    whole = operators;
  } else {
    other = gpu - operators;
    overlap = gpu - gpu_busy;
    idle = available - gpu_busy;
    whole = gpu;
  }
  warnings = list_warnings(profile, *this);
}

}  // namespace optally::report
