#include "report/print/header.hpp"

#include <fmt/ranges.h>

#include "report/core/sorting.hpp"
#include "report/metrics/allocator_summary.hpp"
#include "report/metrics/efficiency.hpp"
#include "report/metrics/finding_rules.hpp"
#include "report/text/units.hpp"

namespace optally::report {
namespace {

/// Adds a line made of the parts that are not empty, if there are any.
void add_line(HeaderLines& lines, std::string label, std::vector<std::string> parts) {
  std::erase(parts, "");
  if (!parts.empty()) lines.push_back({std::move(label), fmt::to_string(fmt::join(parts, ", "))});
}

std::string time_and_share(Nanos part, Nanos whole) {
  return fmt::format("{} ({:.1f}%)", time_text(part), percent(part, whole));
}

void add_device(HeaderLines& lines, const ReportContext& context) {
  const Profile& profile = context.profile;
  const Summary& summary = context.summary;
  std::string device = summary.device.empty() && profile.info.ran_on_cpu() ? "CPU" : summary.device;
  if (profile.info.ran_on_cpu()) {
    if (const auto threads = profile.info.property("threads"); !threads.empty()) {
      device += fmt::format(", {} thread{}", threads, threads == "1" ? "" : "s");
    }
    device = fmt::format("{}: ran on the CPU, so times are host times", device);
  } else if (profile.on_host()) {
    device += device.empty() ? "" : ": ";
    device += profile.info.losses.gpu_traced ? "no GPU work was recorded" : "could not trace the GPU";
    device += ", so times are host times";
  }
  lines.push_back({"Device", device});
}

void add_iterations(HeaderLines& lines, const Profile& profile) {
  const IterationTotals& iterations = profile.get<IterationTotals>();
  const auto wall = iterations.wall.distribution();
  if (!wall) return;
  const Distribution gpu = *iterations.gpu.distribution();
  if (iterations.whole_iterations() == 1) {
    return add_line(
        lines, "Iteration",
        {time_text(wall->median) + ", the only one", profile.on_host() ? "" : "GPU time " + time_text(gpu.median)});
  }
  const auto quantile = [&](Nanos time) { return (wall->exact ? "" : "~") + time_text(time); };
  add_line(lines, "Iteration",
           {fmt::format("median {} of {}{}", quantile(wall->median), iterations.whole_iterations(),
                        iterations.inferred ? " inferred" : ""),
            "p95 " + quantile(wall->p95), "deviation " + time_text(wall->deviation),
            profile.on_host() ? "" : "median GPU time " + quantile(gpu.median)});
}

void add_phases(HeaderLines& lines, const Profile& profile) {
  std::vector<std::string> unreported;
  for (const auto& [key, phase] : profile.get<PhaseTotals>().phases) {
    if (!phase.reported)
      unreported.push_back(fmt::format("{} {}", profile.rows.text(std::get<TextId>(key)), time_text(phase.wall)));
  }
  if (!unreported.empty()) unreported.back() += " (not in the figures below)";
  add_line(lines, "Other phases", unreported);
}

void add_time(HeaderLines& lines, const ReportContext& context) {
  const Profile& profile = context.profile;
  const Summary& summary = context.summary;
  const bool has_operators = profile.rows.has_operators();
  std::string text = time_text(summary.available);
  if (const int64_t gpus = std::ssize(profile.get<DeviceTotals>().devices); gpus > 1) {
    text = profile.info.traces == 1 ? fmt::format("{} x {} GPUs", time_text(profile.info.wall), gpus)
                                    : fmt::format("{} on {} GPUs together", text, gpus);
  }
  if (has_operators || !profile.on_host()) {
    text += " = ";
    if (has_operators) text += fmt::format("{} in operators", time_text(summary.operators));
    if (!has_operators) text += fmt::format("{} of GPU work", time_text(summary.other));
    if (has_operators && summary.other > 0) text += fmt::format(" + {} other GPU work", time_text(summary.other));
    if (summary.overlap > 0) text += fmt::format(" - {} overlap", time_text(summary.overlap));
    const std::string_view idle = profile.info.is_part() ? "idle or on other work" : "idle";
    text += fmt::format(" + {} {}", time_text(summary.idle), profile.on_host() ? "outside them" : idle);
  }
  lines.push_back({"Wall time", text});
  if (profile.on_host()) return;
  add_line(lines, "GPU time",
           {fmt::format("{} in {}", time_text(summary.gpu), count_of(summary.gpu_calls, "record")),
            fmt::format("busy {} ({:.1f}% of wall time)", time_text(summary.gpu_busy),
                        percent(summary.gpu_busy, summary.available))});
}

/// The default report of a program with a graph has the whole table instead.
void add_passes(HeaderLines& lines, const ReportContext& context) {
  const Profile& profile = context.profile;
  if (!context.summary.trains || context.summary.has_graph) return;
  const auto part = [&](trace::Pass pass, std::string_view name) {
    return fmt::format("{} {}", name,
                       time_and_share(profile.measure(profile.get<PassTotals>()[pass]), context.summary.whole));
  };
  add_line(lines, "Passes",
           {part(trace::Pass::forward, context.summary.lacks_optimiser ? "forward and any update" : "forward"),
            part(trace::Pass::backward, "backward"),
            context.summary.lacks_optimiser ? "" : part(trace::Pass::update, "update")});
}

void add_selection(HeaderLines& lines, const ReportContext& context) {
  const TraceInfo& info = context.profile.info;
  if (!info.is_part()) return;
  const Nanos whole = info.traces == 1 ? info.number("selection.whole_gpu_ns").value_or(0) : 0;
  add_line(lines, "Selection",
           {std::string(info.property(selection_range)),
            whole > 0 ? fmt::format("with {:.1f}% of the trace's {} of GPU time", percent(context.summary.gpu, whole),
                                    time_text(whole))
                      : ""});
}

/// The largest few, unless their kernels' names say nothing.
void add_categories(HeaderLines& lines, const ReportContext& context) {
  constexpr size_t most_categories = 5;
  trace::HashMap<std::string_view, Nanos> times;
  for (const ActivityId activity : context.rows.activities.ids()) {
    times[context.rows.category_name(activity)] += context.profile.get<ActivityTotals>().times[activity].total();
  }
  std::vector<std::string> parts;
  for (const auto* entry :
       entries_largest_first(times, [](std::string_view name, Nanos time) { return SortKey{time, name}; })) {
    const auto [name, time] = *entry;
    const double share = percent(time, context.summary.gpu);
    if (name == name_of(Category::other) && share > 99) return;
    if (share >= 1 && parts.size() < most_categories) parts.push_back(fmt::format("{} {:.1f}%", name, share));
  }
  add_line(lines, "Categories", parts);
}

/// Only where graphs hide much of the time from the operators and ranges.
void add_graphs(HeaderLines& lines, const ReportContext& context) {
  const GraphLaunches& graphs = context.profile.get<GraphLaunches>();
  if (graphs.without_ranges <= context.summary.gpu / 10) return;
  const std::string_view detail = graphs.traced_whole > graphs.time / 2
                                      ? ", traced whole; nsys shows their kernels with --cuda-graph-trace=node"
                                      : "; their kernels have no operators (for PyTorch, see --graph-capture)";
  lines.push_back({"CUDA graphs", fmt::format("{} in {}{}", time_and_share(graphs.time, context.summary.gpu),
                                              count_of(graphs.launches, "launch"), detail)});
}

/// Only where rows and nodes are not simply one to one.
void add_nodes(HeaderLines& lines, const ReportContext& context) {
  const int64_t nodes = context.outline().node_count();
  const int64_t folded = context.outline().folded_nodes();
  const int64_t rows = context.outline().forward_ranges();
  if (folded == 0 && rows == nodes) return;
  lines.push_back({"Nodes", fmt::format("{} in {}, {} folded away (--table nodes)", count_of(nodes - folded, "node"),
                                        count_of(rows, context.summary.trains ? "forward row" : "row"), folded)});
}

void add_allocated(HeaderLines& lines, const ReportContext& context) {
  const std::vector<NamedAllocator> allocators = list_allocators(context.profile);
  if (allocators.empty()) return;
  const AllocatorUse& use = *allocators.front().use;
  std::string peak = fmt::format("{}{} on {}", bytes_text(use.peak), use.before_trace ? "" : " above the start",
                                 allocators.front().name);
  if (use.at_peak.op != TextId::empty) peak += " in " + short_name(context.rows.text(use.at_peak.op));
  add_line(lines, "Peak memory",
           {peak, use.peak_reserved ? bytes_text(*use.peak_reserved) + " reserved" : "",
            use.before_trace.value_or(0) > 0 ? bytes_text(*use.before_trace) + " before the trace" : ""});
}

void add_memory(HeaderLines& lines, const ReportContext& context) {
  const Profile& profile = context.profile;
  const auto part = [&](std::string_view what, std::string_view words) {
    const auto bytes = profile.info.memory(what);
    return bytes.value_or(0) > 0 ? fmt::format("{} {}", bytes_text(*bytes), words) : "";
  };
  add_line(lines, "Memory",
           {part("weights", "weights"), part("peak", "activations at peak"), part("workspace", "workspace"),
            part("host", "host staging")});
  if (const int64_t kept = context.lifetimes().kept_bytes(); kept > 0) {
    lines.push_back(
        {"Kept", bytes_text(kept) + " of activations for the backward pass (--table memory_kept,memory_peak)"});
  }
}

void add_losses(HeaderLines& lines, const ReportContext& context) {
  const Profile& profile = context.profile;
  const Unattributed& unattributed = profile.get<Unattributed>();
  const std::string dropped = count_of(profile.info.losses.dropped_records, "record") + " dropped";
  std::string text = profile.on_host() ? "none" : time_and_share(unattributed.time, context.summary.gpu);
  const Nanos launched = unattributed.time - unattributed.time_without_launch();
  std::vector<std::string> without_launch;
  if (const int64_t records = unattributed.without_call.calls(); records > 0) {
    without_launch.push_back(count_of(records, "record") + " whose launch is not in the trace");
  }
  if (const int64_t migrations = unattributed.migrations.calls(); migrations > 0) {
    without_launch.push_back(count_of(migrations, "unified-memory migration"));
  }
  const std::string orphans = fmt::to_string(fmt::join(without_launch, " and "));
  if (orphans.empty()) {
    text += launched > 0 ? " launched outside any range" : "";
  } else if (launched == 0) {
    text += " in " + orphans;
  } else {
    text += fmt::format(": {} launched outside any range, and {}", time_text(launched), orphans);
  }
  lines.push_back({"Unattributed", fmt::format("{}; {}", text, dropped)});
  for (const std::string& warning : context.summary.warnings) lines.push_back({"Warning", warning, true});
}

}  // namespace

HeaderLines header_lines(const ReportContext& context) {
  const Profile& profile = context.profile;
  HeaderLines lines;
  add_line(lines, "Profile", {context.name, context.summary.setup, std::string(profile.info.property("label"))});
  add_line(lines, "Providers", {std::string(profile.info.property("providers"))});
  add_line(lines, "Dimensions", {std::string(profile.info.property("dims"))});
  add_line(lines, "Loss scale", {std::string(profile.info.property("loss_scale"))});
  add_selection(lines, context);
  add_device(lines, context);
  add_iterations(lines, profile);
  add_phases(lines, profile);
  add_time(lines, context);
  add_categories(lines, context);
  add_graphs(lines, context);
  add_passes(lines, context);
  std::ranges::move(rank_lines(profile), std::back_inserter(lines));
  add_nodes(lines, context);
  add_memory(lines, context);
  add_allocated(lines, context);
  add_line(lines, "Ceilings", {describe_ceilings(profile)});
  add_losses(lines, context);
  return lines;
}

HeaderLines caveat_lines(const ReportContext& context) {
  HeaderLines lines;
  add_selection(lines, context);
  add_device(lines, context);
  add_losses(lines, context);
  return lines;
}

HeaderLines finding_lines(const ReportContext& context) {
  const std::vector<Finding> findings = list_findings(context.profile, context.summary);
  if (findings.empty()) return context.profile.on_host() ? HeaderLines() : HeaderLines{{"Findings", "none"}};
  HeaderLines lines{
      {"Findings", "by the time at stake, with its share of wall time and when to look; they may overlap"}};
  for (const Finding& finding : findings) {
    const double share = percent(finding.time, context.summary.available);
    const std::string when = finding.look_at ? fmt::format(" (at {})", time_text(*finding.look_at)) : "";
    lines.push_back({fmt::format("{} {:.{}f}%", time_text(finding.time), share, share < 9.95 ? 1 : 0),
                     fmt::format("{}{}; {}", finding.evidence, when, finding.advice)});
  }
  return lines;
}

}  // namespace optally::report
