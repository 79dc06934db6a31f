#pragma once

#include <filesystem>

namespace optally::runtime::ort {

/// The file that OPTALLY_ONNXRUNTIME names, or else the first libonnxruntime.so in: the site-packages or the prefix
/// that holds this program, the environment of the `python3` on the path, the active conda environment, and
/// LD_LIBRARY_PATH. Throws DeviceError, which says what to install, if there is none.
std::filesystem::path find_library();

}  // namespace optally::runtime::ort
