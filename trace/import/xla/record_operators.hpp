// XLA names a GPU record's operator on the record itself, and optally attributes work through its launch.
#pragma once

#include "trace/import/xla/host_events.hpp"

namespace optally::trace {

struct XlaRecord {
  GpuRecord record;
  XlaOperatorId op = 0;
  /// As XlaLaunch::scope.
  int64_t scope = 0;
};

/// All the kernels of a command buffer are given its name. This finds the fusions among them by their own names.
void split_command_buffers(std::deque<XlaRecord>& records, XlaOperators& operators, Catalog& catalog);

/// Where one launch has the records of several operators, as a graph's does, those get them as captured ranges. The
/// operators must have been described.
XlaLaunches find_launches(std::deque<XlaRecord>& records, const XlaOperators& operators, Catalog& catalog);

}  // namespace optally::trace
