#pragma once

#include <memory>
#include <vector>

#include "trace/batcher.hpp"
#include "trace/capture/contents.hpp"
#include "trace/capture/open_ranges.hpp"

namespace optally::capture {

/// What all streams share during one read.
struct Reading {
  const Index& index;
  Contents& contents;
  trace::Batcher& out;
  uint64_t& bytes_read;
  CapturedRanges captured{contents.catalog().captured};
  /// The time of the last event sent. No later event is given an earlier one.
  trace::Nanos now = 0;
  /// The size of all logs' tables of names.
  size_t name_slots = 0;
  bool chunks_missing = false;
  uint64_t launches_without_record = 0;
  uint64_t records_without_device = 0;
  uint64_t replays_of_unseen_graphs = 0;
  /// Events, fields and values of a later release.
  uint64_t unknown = 0;

  trace::Nanos advance(trace::Nanos time) { return now = std::max(now, time); }
};

/// What one stream's cursors share.
struct StreamReading {
  Reading& all;
  const StreamFacts& facts;
  GraphNodes nodes{all.captured};
  OpenRanges ranges{all.contents, facts, nodes, all.out};

  /// A launch that is captured into a graph rightly has no record. It is known by the node created while it ran, which
  /// may be read just before or just after it.
  struct Capturing {
    trace::Nanos last_node = -1;
    trace::Nanos recordless_launch_end = -1;
  };
  std::unordered_map<uint32_t, Capturing> capturing;

  void note_node(uint32_t tid, trace::Nanos time) {
    Capturing& thread = capturing[tid];
    thread.last_node = time;
    if (std::exchange(thread.recordless_launch_end, -1) >= time) --all.launches_without_record;
  }

  void note_recordless_launch(const StoredCall& call) {
    Capturing& thread = capturing[call.tid];
    if (thread.last_node >= call.start) return;
    thread.recordless_launch_end = call.end;
    ++all.launches_without_record;
  }
};

/// A sequence of events in time order. The reader merges many.
class Cursor {
 public:
  static constexpr trace::Nanos finished = INT64_MAX;

  virtual ~Cursor() = default;

  /// Sends the events up to and including `until`, and returns a time that the next one is not before, or `finished`.
  virtual trace::Nanos run(trace::Nanos until) = 0;
};

std::unique_ptr<Cursor> log_cursor(StreamReading& stream, const std::map<uint32_t, Chunk>& chunks);

/// A stream's calls, each with its GPU records, and the records that have no call.
std::unique_ptr<Cursor> call_cursor(StreamReading& stream);

}  // namespace optally::capture
