// A GPU event in a PyTorch trace has its device for a pid, and does not say which process launched it. That matters
// once several ranks' files are merged into one, because every rank counts its correlation ids from the same number.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "trace/normalise/in_memory_trace.hpp"

namespace optally::trace {

/// The GPU events that have one pid and one device.
struct GpuTrack {
  int64_t pid = 0;
  /// As in LabelledPid.
  std::string label;
  int64_t ordinal = 0;
};

/// Where a GPU record is in its file.
struct RecordPlace {
  uint32_t track = 0;
  /// How many host spans come before it.
  uint32_t spans_before = 0;
};

struct MergedFile {
  explicit MergedFile(SpillStore& store) : places(store) {}

  std::vector<GpuTrack> tracks;
  /// By record.
  SpillVector<RecordPlace> places;
  /// By process: the label of its pid.
  std::vector<std::string> labels;
};

/// The processes that make API calls.
std::vector<uint32_t> calling_processes(const InMemoryTrace& trace);

/// Sets each record's process to one of `callers`, of which there must be several. The trace is not yet arranged.
void assign_records_to_ranks(InMemoryTrace& trace, const MergedFile& file, std::span<const uint32_t> callers);

/// Ranks with one pid and no labels cannot be told apart. Warns of them if one process of an arranged trace is in the
/// same profiler step twice at once.
void note_shared_pids(InMemoryTrace& trace);

}  // namespace optally::trace
