#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "trace/graphs/captured_graph.hpp"
#include "trace/source.hpp"

namespace optally::trace {

/// Told what share of a file has been loaded, from 0 to 1. Calls may come from any thread, but one at a time.
using LoadProgress = std::function<void(double)>;

/// Opens a trace with the importer that recognises its content; importer.hpp lists them. All but captures are loaded
/// into memory here, which takes longer than reading them afterwards. Failures throw std::runtime_error with a message
/// that names the file. In a trace of PyTorch's, graph launches are also matched to `graph_captures`.
std::unique_ptr<Source> open_trace(const std::filesystem::path& path, const LoadProgress& progress = {},
                                   std::span<const CapturedGraph> graph_captures = {});

/// The CUDA graphs that were captured during a trace of PyTorch's. It fails as open_trace() does.
std::vector<CapturedGraph> read_graph_captures(const std::filesystem::path& path);

/// Whether a file starts as a trace that open_trace() reads. It tells a folder's traces from its logs and settings.
bool looks_like_trace(const std::filesystem::path& path);

}  // namespace optally::trace
