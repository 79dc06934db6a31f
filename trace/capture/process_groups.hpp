#pragma once

#include <vector>

#include "trace/capture/contents.hpp"

namespace optally::capture {

using ImageGroup = std::vector<const ImageMetadata*>;

/// Splits a capture's images so that no two groups share a process, or a GPU that they ran work on. A process lists
/// every GPU that it can see, so this reads the GPU records.
std::vector<ImageGroup> independent_groups(const Index& index, const Contents& contents);

}  // namespace optally::capture
