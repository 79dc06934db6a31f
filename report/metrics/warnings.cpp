#include "report/metrics/warnings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/text/units.hpp"

namespace optally::report {

std::vector<std::string> list_warnings(const TraceInfo& info, const AnalysisGaps& gaps) {
  const trace::Losses& losses = info.losses;
  std::vector<std::string> lines;
  const auto count = [&](uint64_t number, std::string_view noun, std::string_view rest) {
    if (number > 0) lines.push_back(fmt::format("{} {}", count_of(number, noun), rest));
  };
  const auto says_why_untraced = [](const std::string& note) { return note.starts_with("GPU work was not traced"); };
  if (!losses.gpu_traced && std::ranges::none_of(losses.notes, says_why_untraced)) {
    lines.emplace_back("GPU work was not traced, so any that ran is missing from this report.");
  }
  if (const auto problem = info.property("not_finite"); !problem.empty()) {
    lines.push_back(fmt::format("Do not trust the results: {}.", problem));
  }
  if (info.property("keeps_nan") == "1") {
    lines.emplace_back("The graph meets NaNs or infinities, so slower kernels that keep them ran, with less fusion.");
  }
  if (info.property("replay_skipped") == "1") {
    lines.emplace_back(
        "--optimize did not replay a CUDA graph, since GPU work was not traced: kernels were launched one by one.");
  }
  if (const auto percent = info.property("disturbed_percent"); !percent.empty()) {
    lines.push_back(
        fmt::format("The machine was busy, so times are too long: a thread waited for a processor {}% of the time. "
                    "Stop other programs, or lower --threads.",
                    percent));
  }
  if (!losses.complete) lines.emplace_back("The trace is incomplete: the recording did not finish, or is cut short.");
  count(losses.dropped_records, "record", "dropped while recording; totals are too low by that much.");
  count(losses.launches_without_record, "launch", "left no GPU record.");
  count(gaps.untimed_records, "GPU record", "could not be timed: counted as calls, and left out of durations.");
  count(gaps.unclosed_ranges, "range", "never closed: counted up to the last moment recorded.");
  // In Python's profile(), what follows the last step() is expected to be no whole iteration.
  const bool ends_with_step = info.property("steps") == "marked";
  count(ends_with_step ? 0 : gaps.cut_iterations, "iteration", "cut short: left out of iteration times.");
  if (!losses.muted_apis.empty()) {
    lines.push_back(
        fmt::format("Not recorded, for speed (--api all records them): {}.", fmt::join(losses.muted_apis, ", ")));
  }
  lines.insert(lines.end(), losses.notes.begin(), losses.notes.end());
  if (info.ran_on_cpu()) std::erase_if(lines, says_why_untraced);
  return lines;
}

}  // namespace optally::report
