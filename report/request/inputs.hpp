// From the paths that a user names to the inputs of a report.
#pragma once

#include <set>

#include "report/core/options.hpp"
#include "trace/graphs/captured_graph.hpp"

namespace optally::report {

using Warn = std::function<void(std::string_view)>;

/// What the traces in one folder are to a command.
enum class Folders : uint8_t { hold_ranks, hold_runs };

/// The files that a folder contributed as its ranks. A report goes on without those that cannot be read.
using FolderRanks = std::set<std::string>;

/// The traces that the arguments name: files, and those directly inside folders, with numbers in names in order.
/// A folder's repeats of its other traces are left out.
/// Throws if a folder has none, or if `output` is one of them. Warns of a folder of ranks that mixes runs.
/// With `folder_ranks`, a folder's files that are only named like its traces count too, and all are noted there.
std::vector<std::string> list_traces(std::span<const std::string> arguments, const std::string& output, Folders folders,
                                     const Warn& warn, FolderRanks* folder_ranks = nullptr);

/// Throws if both name one file.
void refuse_input_as_output(const std::string& input, const std::string& output);

/// Told what share of a file has been loaded. Calls may come from any thread, and for several files at once.
using OnLoad = std::function<void(const std::string& file, double share)>;

using CapturedGraphs = std::shared_ptr<const std::vector<trace::CapturedGraph>>;

/// Reads the files of --graph-capture. Throws if there are some, and they hold no capture.
CapturedGraphs graphs_captured_in(std::span<const std::string> files);

/// `on_load` may be empty. The inputs of `folder_ranks` fail to open with UnreadableRank.
std::vector<Input> inputs_of(std::span<const std::string> files, const CapturedGraphs& graphs, const OnLoad& on_load,
                             const FolderRanks& folder_ranks = {});

}  // namespace optally::report
