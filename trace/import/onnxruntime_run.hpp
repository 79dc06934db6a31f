#pragma once

#include <filesystem>
#include <memory>

#include "trace/source.hpp"

namespace optally::trace {

/// Opens ONNX Runtime's profile of one session as a trace of `optally run`: with its phases, of which the first
/// `warmup` runs are "warm-up", its iterations, and these properties beside the importer's.
std::unique_ptr<Source> open_onnxruntime_run(const std::filesystem::path& profile, int64_t warmup,
                                             const std::map<std::string, std::string>& properties);

}  // namespace optally::trace
