#pragma once

#include <filesystem>

#include "trace/output_file.hpp"

namespace optally::trace {

/// Writes a finished copy of a capture, with what its live files hold and without repeated chunks, and commits `to`.
void save_capture(const std::filesystem::path& from, OutputFile& to);

}  // namespace optally::trace
