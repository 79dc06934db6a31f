#include "report/request/inputs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "report/core/unreadable_rank.hpp"
#include "report/text/units.hpp"
#include "trace/capture/origin.hpp"
#include "trace/import/open.hpp"
#include "trace/import/rank_names.hpp"
#include "trace/import/repeats.hpp"
#include "trace/import/xla/profile_folder.hpp"

namespace optally::report {
namespace {

namespace fs = std::filesystem;

void leave_out_repeats(std::vector<std::string>& traces, const Warn& warn) {
  const std::vector<trace::Repeat> repeats = trace::find_repeats(traces);
  if (repeats.empty()) return;
  warn(fmt::format("left out {}, which repeats {}{}", traces[repeats.front().file], traces[repeats.front().original],
                   repeats.size() > 1 ? ", and " + count_of(repeats.size() - 1, "other repeat") : ""));
  for (const trace::Repeat& repeat : repeats) traces[repeat.file].clear();
  std::erase(traces, "");
}

std::vector<std::string> traces_in(const std::string& folder, const Warn& warn, FolderRanks* folder_ranks) {
  std::vector<std::string> traces;
  std::vector<std::string> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.')) continue;
    // A broken link may be a missing rank.
    const bool is_trace = entry.is_regular_file() ? trace::looks_like_trace(path) : !entry.exists();
    (is_trace ? traces : others).push_back(path);
  }
  if (traces.empty()) {
    const std::vector<fs::path> runs = trace::profile_runs_in(folder);
    if (runs.empty()) throw std::runtime_error(fmt::format("the folder {} holds no traces", folder));
    if (runs.size() > 1) warn(fmt::format("reading the latest of {} runs, {}", runs.size(), runs.back().string()));
    return traces_in(runs.back(), warn, folder_ranks);
  }
  if (folder_ranks != nullptr) {
    trace::add_ranks_by_name(traces, others);
    folder_ranks->insert(traces.begin(), traces.end());
  }
  if (!others.empty()) {
    warn(fmt::format("left out what is not a trace: {}{}", std::ranges::min(others),
                     others.size() > 1 ? " and " + count_of(others.size() - 1, "other") : ""));
  }
  std::ranges::sort(traces, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return traces;
}

void warn_of_mixed_runs(const std::string& folder, const std::vector<std::string>& files, const Warn& warn) {
  // Ranks that each have their own `optally record` differ in their run's id, but overlap in time.
  struct Moment {
    int64_t time;
    uint64_t run;
    std::string file;
  };
  std::optional<Moment> first_end;
  std::optional<Moment> last_launch;
  for (const std::string& file : files) {
    const std::optional<capture::Origin> origin = capture::origin_of(file);
    struct stat status{};
    if (!origin || origin->run.launched_at == 0 || stat(file.c_str(), &status) != 0) continue;
    const auto& [host, launched_at, finished_at] = origin->run;
    const int64_t end = finished_at != 0 ? finished_at : (status.st_mtime + 1) * 1'000'000'000;
    if (!first_end || end < first_end->time) first_end = {end, origin->header.run, file};
    if (!last_launch || launched_at > last_launch->time) last_launch = {launched_at, origin->header.run, file};
  }
  if (!first_end || first_end->time >= last_launch->time || first_end->run == last_launch->run) return;
  warn(fmt::format("warning: the folder {} mixes different runs: {} had ended before {} was launched", folder,
                   first_end->file, last_launch->file));
}

}  // namespace

void refuse_input_as_output(const std::string& input, const std::string& output) {
  if (std::error_code missing; fs::equivalent(input, output, missing)) {
    throw std::runtime_error(fmt::format("{} is the input; writing to it would replace the trace", output));
  }
}

std::vector<std::string> list_traces(std::span<const std::string> arguments, const std::string& output, Folders folders,
                                     const Warn& warn, FolderRanks* folder_ranks) {
  std::vector<std::string> files;
  std::error_code missing;
  for (const std::string& argument : arguments) {
    const bool is_folder = fs::is_directory(argument, missing);
    std::vector<std::string> named = is_folder ? traces_in(argument, warn, folder_ranks) : std::vector{argument};
    for (const std::string& file : named) refuse_input_as_output(file, output);
    leave_out_repeats(named, warn);
    if (is_folder && folders == Folders::hold_ranks) warn_of_mixed_runs(argument, named, warn);
    std::ranges::move(named, std::back_inserter(files));
  }
  return files;
}

CapturedGraphs graphs_captured_in(std::span<const std::string> files) {
  std::vector<trace::CapturedGraph> graphs;
  for (const std::string& file : files) std::ranges::move(trace::read_graph_captures(file), std::back_inserter(graphs));
  if (graphs.empty() && !files.empty()) {
    throw std::runtime_error(fmt::format(
        "--graph-capture: no graph is captured in {}{}; profile from before cudaStreamBeginCapture until after "
        "cudaStreamEndCapture, with both CPU and CUDA activities",
        files.front(), files.size() > 1 ? " or " + count_of(files.size() - 1, "other file") : ""));
  }
  return std::make_shared<const std::vector<trace::CapturedGraph>>(std::move(graphs));
}

std::vector<Input> inputs_of(std::span<const std::string> files, const CapturedGraphs& graphs, const OnLoad& on_load,
                             const FolderRanks& folder_ranks) {
  std::vector<Input> inputs;
  for (const std::string& file : files) {
    trace::LoadProgress loaded;
    if (on_load) loaded = std::bind_front(on_load, file);
    const auto open = [file, loaded, graphs, is_rank = folder_ranks.contains(file)] {
      try {
        return trace::open_trace(file, loaded, *graphs);
      } catch (const std::runtime_error& error) {
        if (is_rank) throw UnreadableRank(error.what());
        throw;
      }
    };
    inputs.push_back({file, open});
  }
  return inputs;
}

}  // namespace optally::report
