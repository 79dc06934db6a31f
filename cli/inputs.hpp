#pragma once

#include <filesystem>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/request/inputs.hpp"

namespace optally::cli {

using report::FolderRanks;
using report::Folders;

/// As report::list_traces(), with its warnings on standard error.
std::vector<std::string> list_traces(std::span<const std::string> arguments, const std::string& output, Folders folders,
                                     FolderRanks* folder_ranks = nullptr);

/// Declares --graph-capture. Parsing fills in `arguments`.
void add_graph_capture_option(CLI::App& app, std::vector<std::string>& arguments);

/// The traces that the arguments of --graph-capture name. Throws as list_traces() does.
std::vector<std::string> list_graph_captures(std::span<const std::string> arguments, const std::string& output);

/// As report::inputs_of(). A single input shows its loading on `progress`.
std::vector<report::Input> inputs_of(std::span<const std::string> files, Progress& progress,
                                     std::span<const std::string> graph_captures, const FolderRanks& folder_ranks = {});

/// The captures of a run that has just ended. A single one has no name in the report.
std::vector<report::Input> inputs_of_captures(const std::vector<std::filesystem::path>& captures);

}  // namespace optally::cli
