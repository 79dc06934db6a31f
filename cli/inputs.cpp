#include "cli/inputs.hpp"

#include "trace/capture/reader.hpp"

namespace optally::cli {

std::vector<std::string> list_traces(std::span<const std::string> arguments, const std::string& output, Folders folders,
                                     FolderRanks* folder_ranks) {
  return report::list_traces(
      arguments, output, folders, [](std::string_view text) { print_error(text); }, folder_ranks);
}

void add_graph_capture_option(CLI::App& app, std::vector<std::string>& arguments) {
  app.add_option("--graph-capture", arguments,
                 "For PyTorch's traces: a trace of the CUDA graphs' capture, or a folder of them, which gives replayed "
                 "kernels their operators (repeatable)")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

std::vector<std::string> list_graph_captures(std::span<const std::string> arguments, const std::string& output) {
  return list_traces(arguments, output, Folders::hold_runs);
}

std::vector<report::Input> inputs_of(std::span<const std::string> files, Progress& progress,
                                     std::span<const std::string> graph_captures, const FolderRanks& folder_ranks) {
  report::OnLoad show;
  if (files.size() == 1) {
    show = [&progress](const std::string& file, double share) { progress.show("loading", file, share); };
  }
  return report::inputs_of(files, report::graphs_captured_in(graph_captures), show, folder_ranks);
}

std::vector<report::Input> inputs_of_captures(const std::vector<std::filesystem::path>& captures) {
  std::vector<report::Input> inputs;
  inputs.reserve(captures.size());
  for (const std::filesystem::path& path : captures) {
    inputs.push_back({captures.size() > 1 ? path.string() : "", [=] { return trace::open_capture(path); }});
  }
  return inputs;
}

}  // namespace optally::cli
