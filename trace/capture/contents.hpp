#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "trace/capture/index.hpp"
#include "trace/capture/tick_clock.hpp"

namespace optally::capture {

/// What a stream's small blocks say.
struct StreamFacts {
  const Stream* stream = nullptr;
  /// Index into Catalog::processes.
  uint32_t process = 0;
  TickClock clock;
  /// Openings and closings, by time.
  std::vector<WindowBlock> windows;
  std::vector<trace::NameId> strings{0};
  std::unordered_map<uint32_t, std::string> thread_names;
  /// From CUDA ordinal to index into Catalog::devices.
  std::map<uint32_t, uint32_t> devices;
  GraphNodesBlock earlier_graphs;

  trace::NameId string(uint32_t number) const { return number < strings.size() ? strings[number] : 0; }
};

/// Everything in a capture but its events.
class Contents {
 public:
  explicit Contents(const Index& index);

  trace::Catalog& catalog() { return catalog_; }
  const trace::Catalog& catalog() const { return catalog_; }
  const std::vector<StreamFacts>& streams() const { return streams_; }

  /// The index into Catalog::threads, where the thread is added if it is new.
  uint32_t thread(const StreamFacts& stream, uint32_t tid);
  void add(const LossBlock& loss);
  /// How many blocks, fields and values of a later release were skipped.
  uint64_t unknown() const { return unknown_; }

 private:
  struct Ending;

  Ending read_stream(const Index& index, StreamFacts& facts);
  void add_endings(const std::map<uint32_t, Ending>& endings);
  template <class Enum>
  void default_if_unknown(Enum& value, Enum last_known);
  uint32_t device_index(const DeviceBlock& device);

  trace::Catalog catalog_;
  std::vector<StreamFacts> streams_;
  std::map<std::pair<int64_t, uint64_t>, uint32_t> processes_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> threads_;
  std::map<std::string, uint32_t> devices_;
  uint64_t unknown_ = 0;
};

}  // namespace optally::capture
