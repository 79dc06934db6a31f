#pragma once

#include <filesystem>
#include <functional>

#include "trace/export/zlib_writer.hpp"
#include "trace/source.hpp"

namespace optally::trace {

/// Writes the whole of `source` as Chrome trace JSON, gzipped if the name ends in `.gz`. docs/export.md has the format.
/// The file is written whole or not at all, and an existing one is replaced only if `replace` is true. Memory does not
/// grow with the number of events. `progress`, if given, is told now and then what share is done.
void export_trace(Source& source, const std::filesystem::path& path, bool replace,
                  const std::function<void(double)>& progress = {}, MakeGzipWriter make_gzip = make_zlib_writer);

}  // namespace optally::trace
