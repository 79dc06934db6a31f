#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trace/event.hpp"
#include "trace/names.hpp"

namespace optally::trace {

struct Process {
  int64_t pid = 0;
  std::string name;
  /// In a parallel job, as its launcher or framework numbered it.
  std::optional<int64_t> rank;
};

struct Thread {
  /// Index into Catalog::processes.
  uint32_t process = 0;
  int64_t tid = 0;
  std::string name;
};

/// Fields that the source does not give are 0 or empty.
struct Device {
  /// The CUDA ordinal in the process that used it.
  int64_t ordinal = 0;
  std::string name;
  uint32_t compute_major = 0;
  uint32_t compute_minor = 0;
  uint32_t multiprocessors = 0;
  uint64_t clock_khz = 0;
  uint64_t memory_bytes = 0;
  uint64_t memory_bytes_per_second = 0;
};

/// One opening of a range while a CUDA graph was captured. A range opened twice has two entries.
struct CapturedRange {
  /// The range around it, or 0.
  uint32_t parent = 0;
  NameId name = 0;
  NameId domain = 0;
  /// As Event::inputs and flag::framework.
  NameId inputs = 0;
  bool framework = false;
};

/// What a communication kernel exchanged, where the source says.
struct Collective {
  /// Such as `allreduce`.
  NameId operation = 0;
  NameId dtype = 0;
  /// The process group's description, and its ranks as text such as `[0, 1]`.
  NameId group = 0;
  NameId ranks = 0;
  int64_t elements_in = 0;
  int64_t elements_out = 0;
};

/// Host time that the profiler took for itself, such as to allocate or flush a buffer of records.
struct Overhead {
  /// Index into Catalog::processes.
  uint32_t process = 0;
  Nanos start = 0;
  Nanos end = 0;
  /// As the profiler names it, such as `Activity Buffer Request`.
  NameId name = 0;
};

/// Where an operator's output lives. Numbered as optally_storage in the tracer's public header.
enum class Storage : uint8_t { unknown, created, in_place, view };

struct TensorFacts {
  std::string dtype;
  std::vector<int64_t> shape;
  /// In elements; empty if not known.
  std::vector<int64_t> strides;
  std::optional<int64_t> bytes;
  Storage storage = Storage::unknown;
  /// The range of the last operator for which an output's memory is kept; empty if not known.
  std::string alive_until;

  bool operator==(const TensorFacts&) const = default;
};

/// What a program declared about a range. Costs are per call.
struct OperatorFacts {
  std::string type;
  std::optional<int64_t> flops;
  std::optional<int64_t> bytes;
  std::optional<int64_t> workspace_bytes;
  std::vector<TensorFacts> inputs;
  std::vector<TensorFacts> outputs;
  /// Of all activations while it runs.
  std::optional<int64_t> live_bytes;

  bool operator==(const OperatorFacts&) const = default;
};

/// Numbered as optally_pass in the tracer's public header.
enum class Pass : uint8_t { forward, backward, update };

/// Ties a node of the user's graph to a range that works for it.
struct Assignment {
  /// Both are empty for a range that has a pass but no node.
  std::string node;
  std::string node_type;
  /// In the default domain. Empty if the node was folded away.
  std::string range;
  Pass pass = Pass::forward;

  bool operator==(const Assignment&) const = default;
};

/// What the recording missed.
struct Losses {
  /// False if a process ended without finishing its recording, or the file is cut short or damaged.
  bool complete = true;
  /// False if GPU work could not be traced, which is not the same as there being none. `notes` says why.
  bool gpu_traced = true;
  uint64_t dropped_records = 0;
  /// Successful launches whose GPU record never arrived.
  uint64_t launches_without_record = 0;
  /// Events of the file that its importer does not read.
  uint64_t ignored_events = 0;
  /// API calls that were left out for speed.
  std::vector<std::string> muted_apis;
  /// Whole sentences for the reader of a report.
  std::vector<std::string> notes;

  void merge(const Losses& other);
};

/// Adds `text` to a list of Losses, unless it is empty or is there already.
void add_once(std::vector<std::string>& texts, const std::string& text);

/// The property that names the range of an iteration, for a profiler that marks them in its own way.
inline constexpr std::string_view iteration_property = "iteration_range";

/// Everything in a trace that events refer to by index, or that holds for the whole trace.
struct Catalog {
  Names names;
  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Device> devices;
  /// Entry 0 stands for no range.
  std::vector<CapturedRange> captured{CapturedRange{}};
  /// Entry 0 stands for none.
  std::vector<Collective> collectives{Collective{}};
  /// Sorted by start, and on the events' clock. They may overlap.
  std::vector<Overhead> overheads;
  /// By range name, in the default domain.
  std::map<NameId, OperatorFacts> operators;
  /// In the order in which they were made, with repeats if several processes made them.
  std::vector<Assignment> assignments;
  /// Set by the traced program; docs/formats.md lists the keys that reports know.
  std::map<std::string, std::string, std::less<>> properties;
  /// The fingerprints of the files that the events first came from, which an export keeps. It may be empty.
  std::vector<std::string> sources;
  Losses losses;
  /// What has to be added to times to make them nanoseconds since 1970, and so comparable with another trace's.
  int64_t epoch = 0;
};

}  // namespace optally::trace
