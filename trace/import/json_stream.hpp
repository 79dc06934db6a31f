#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "trace/catalog.hpp"
#include "trace/import/trace_file.hpp"

namespace optally::trace {

/// Where an event is: at a byte, or in the chunk that starts there.
struct FilePlace {
  uint64_t offset = 0;
  bool is_exact = false;
};

/// What a Chrome trace lost on its way to an importer.
struct JsonLosses {
  bool cut_short = false;
  /// It is cut short only in that it is an array without its closing bracket, which Chrome's format allows. An importer
  /// whose files may end so clears `cut_short` then.
  bool is_open_array = false;
  uint64_t unread_events = 0;
  uint64_t bad_events = 0;
  /// Such as "at byte 17: it is not valid JSON".
  std::string first_bad_event;

  void add_bad_event(std::string_view why, FilePlace place);
  void add_to(Losses& losses) const;
};

/// Parses runs of events on one of the stream's threads.
class JsonChunkParser {
 public:
  virtual ~JsonChunkParser() = default;
  /// As JsonEventParser::parse(). Several parsers do this at once, and the stream may discard the result.
  virtual std::string_view parse(std::string_view array) = 0;
  /// Gives the events of the last parse() to the importer. One parser does this at a time, in the file's order.
  virtual void deliver(FilePlace place) = 0;
};

struct JsonHandlers {
  std::function<std::unique_ptr<JsonChunkParser>()> make_parser;
  /// Takes a top-level member other than `traceEvents`: its key, with quotes, and the JSON text of its value.
  std::function<void(std::string_view key, std::string_view value)> on_member;
  /// Sees the text of an event that did not parse, before it is counted as bad.
  std::function<void(std::string_view text)> on_unparsed;
};

/// Parses a Chrome trace on several cores, in a few megabytes of memory.
void stream_json(TraceFile& file, const JsonHandlers& handlers, JsonLosses& losses);

}  // namespace optally::trace
