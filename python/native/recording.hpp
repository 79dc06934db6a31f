#pragma once

#include <nanobind/nanobind.h>

namespace optally::python {

/// Adds `range`, and the tracer's functions that `profile` uses.
void bind_recording(nanobind::module_& module);

}  // namespace optally::python
