#pragma once

#include "trace/gzip_writer.hpp"

namespace optally::trace {

std::unique_ptr<GzipWriter> make_zlib_writer();

}  // namespace optally::trace
