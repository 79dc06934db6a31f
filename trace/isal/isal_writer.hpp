#pragma once

#include "trace/gzip_writer.hpp"

namespace optally::trace {

/// Several times as fast as zlib's quickest level, for a file of about the same size.
std::unique_ptr<GzipWriter> make_isal_writer();

}  // namespace optally::trace
