#pragma once

#include <nanobind/nanobind.h>

#include "python/native/job.hpp"
#include "report/table/table.hpp"

namespace optally::python {

/// A table that can be read any number of times, also at once.
struct TableReader {
  /// Makes the table for one reading. It runs without the GIL.
  std::function<report::Table(Job&)> open;
  std::vector<report::Column> columns;
  report::Selection selection;
};

/// The capsules of Arrow's PyCapsule interface. A stream computes its rows on a thread of its own, at most two batches
/// ahead of its consumer.
nanobind::capsule schema_capsule(const TableReader& table);
nanobind::capsule stream_capsule(const TableReader& table);

}  // namespace optally::python
