#pragma once

#include <memory>

#include "trace/source.hpp"

namespace optally::trace {

/// The same trace, read on another thread while the sink works on earlier batches. A source that has little to do in
/// read() is returned as it is, and so is any on a machine with one core.
std::shared_ptr<Source> read_ahead(std::shared_ptr<Source> source);

}  // namespace optally::trace
