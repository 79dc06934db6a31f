#include "report/metrics/summary.hpp"

#include <fmt/ranges.h>

#include <map>

#include "report/metrics/warnings.hpp"
#include "report/text/units.hpp"

namespace optally::report {
namespace {

std::string describe_devices(std::span<const DeviceUse> devices) {
  std::map<std::string_view, int> counts;
  for (const DeviceUse& use : devices) ++counts[use.device.name];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    const std::string_view shown = name.empty() ? "unnamed GPU" : name;
    parts.push_back(count == 1 ? std::string(shown) : fmt::format("{} x {}", count, shown));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_setup(const TraceInfo& info, bool trains) {
  std::vector<std::string_view> parts{info.property("graph"), info.property("engine"), info.property("dtype"),
                                      info.optimized() ? "optimized" : "", info.is_run() && trains ? "training" : ""};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

Summary::Summary(const Profile& profile) {
  const TraceInfo& info = profile.info;
  const std::vector<DeviceUse>& devices = profile.get<DeviceTotals>().devices;
  const OperatorTotals& operator_totals = profile.get<OperatorTotals>();
  const Stats& iteration_wall = profile.get<IterationTotals>().wall;

  device = info.property("device");
  if (device.empty()) device = describe_devices(devices);
  trains = profile.get<PassTotals>()[trace::Pass::backward].calls > 0;
  has_graph = !profile.get<GraphAssignments>().assignments.empty();
  lacks_optimiser = trains && !has_graph && profile.get<PassTotals>()[trace::Pass::update].calls == 0;
  setup = describe_setup(info, trains);
  iterations = std::max({iteration_wall.calls(), info.traces, int64_t{1}});

  for (const Stats& activity : profile.get<ActivityTotals>().times) {
    gpu += activity.total();
    gpu_calls += activity.calls();
    untimed_records += activity.untimed();
  }
  for (const Stats& function : profile.get<ApiTotals>().times) api += function.total();
  for (const CallTimes& op : operator_totals.calls) operators += profile.measure(op).total();
  for (const DeviceUse& use : devices) {
    gpu_busy += use.busy;
    gpu_span += use.span;
    available += use.wall;
  }

  if (profile.on_host()) {
    available = info.wall;
    overlap = operators - operator_totals.open_time;
    idle = available - operator_totals.open_time;
    whole = operators;
  } else {
    other = gpu - operators;
    overlap = gpu - gpu_busy;
    idle = available - gpu_busy;
    whole = gpu;
  }
  unlisted_ranges = ranges_too_deep_to_list(profile);
  warnings =
      list_warnings(info, {untimed_records, profile.get<Unattributed>().unclosed_ranges, iteration_wall.untimed()});
  if (!unlisted_ranges.empty()) {
    warnings.push_back(fmt::format(
        "So many ranges are open at once that range_gpu and range_api would have over a million rows, so they "
        "leave out the {} more than {} deep. Other tables are whole.",
        count_of(unlisted_ranges.size(), "range"), RangeContents::deepest_listed));
  }
}

}  // namespace optally::report
