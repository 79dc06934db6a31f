#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ops/core/tensor.hpp"

namespace optally::runtime {

/// Reads a file that numpy.save wrote.
ops::Tensor read_npy(const std::filesystem::path& path);

/// Reads each file, and keeps its key.
std::map<std::string, ops::Tensor> read_npy_files(const std::map<std::string, std::filesystem::path>& files);

/// What comes before a row-major tensor's bytes in a .npy file.
std::string npy_header(const ops::Tensor& tensor);

}  // namespace optally::runtime
