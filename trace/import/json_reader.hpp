#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "trace/import/json_edges.hpp"
#include "trace/import/json_event.hpp"
#include "trace/import/json_splitter.hpp"
#include "trace/import/json_stream.hpp"

namespace optally::trace {

/// See read_chrome_trace().
template <class DialectEvent, class DialectImporter>
class ChromeTraceReader {
 public:
  explicit ChromeTraceReader(DialectImporter& importer) : importer_(importer) {}

  JsonLosses read(TraceFile& file) && {
    stream_json(file,
                {.make_parser = [&] { return std::make_unique<Parser>(*this); },
                 .on_member =
                     [&](std::string_view key, std::string_view value) {
                       if constexpr (requires { importer_.on_member(key, value); }) importer_.on_member(key, value);
                     },
                 .on_unparsed =
                     [&](std::string_view text) {
                       if constexpr (requires { importer_.on_unparsed(text); }) importer_.on_unparsed(text);
                     }},
                losses_);
    for (const std::string& begin : open_begins_.take_all()) {
      unless_bad({}, [&] { deliver_pair(begin, latest_, true); });
    }
    if (latest_ == INT64_MIN && losses_.bad_events > 0 && losses_.unread_events == 0) {
      throw std::runtime_error("it has no event that can be read. The first is " + losses_.first_bad_event);
    }
    return std::move(losses_);
  }

 private:
  class Parser : public JsonChunkParser {
   public:
    explicit Parser(ChromeTraceReader& reader) : reader_(reader) {}

    std::string_view parse(std::string_view array) override { return parser_.parse(array); }

    void deliver(FilePlace place) override {
      reader_.losses_.unread_events += parser_.unread();
      auto edge = parser_.edges().begin();
      for (const DialectEvent& event : parser_.events()) {
        reader_.unless_bad(place, [&] {
          if (event.kind == JsonEvent::Kind::edge) return reader_.pair(*edge++);
          reader_.deliver(event);
        });
      }
    }

   private:
    ChromeTraceReader& reader_;
    JsonEventParser<DialectEvent> parser_;
  };

  void unless_bad(FilePlace place, auto read_event) try { read_event(); } catch (const BadEvent& bad) {
    losses_.add_bad_event(bad.why, place);
  }

  void deliver(const DialectEvent& event) {
    if (event.kind == JsonEvent::Kind::metadata) {
      if constexpr (requires { importer_.on_metadata(event.name); }) importer_.on_metadata(event.name);
      return;
    }
    latest_ = std::max(latest_, event.end);
    if (event.kind == JsonEvent::Kind::host) return importer_.on_host_event(event);
    if constexpr (requires { importer_.on_gpu_event(event); }) importer_.on_gpu_event(event);
  }

  void pair(const JsonEdge& edge) {
    latest_ = std::max(latest_, edge.time);
    if (edge.is_begin) return open_begins_.add(edge);
    const std::optional<std::string> begin = open_begins_.take(edge);
    if (!begin) throw BadEvent{"it ends a range that never began"};
    deliver_pair(*begin, edge.time, false);
  }

  /// A begin is read only now, since a parsed event does not outlive its chunk.
  void deliver_pair(std::string_view begin, Nanos end, bool unclosed) {
    if (!parse_begin(begin).empty()) {
      if (const std::string_view fault = parse_begin(repaired_event(begin)); !fault.empty()) throw BadEvent{fault};
    }
    losses_.unread_events += begin_parser_.unread();
    for (DialectEvent& event : begin_parser_.events()) {
      // An event that has two phases.
      if (event.kind == JsonEvent::Kind::edge || event.kind == JsonEvent::Kind::metadata) throw BadEvent{not_json};
      event.unclosed = unclosed;
      if (!unclosed || event.kind != JsonEvent::Kind::gpu) set_duration(event, end - event.start);
      deliver(event);
    }
  }

  std::string_view parse_begin(std::string_view text) {
    begin_text_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    return begin_parser_.parse({begin_text_.data(), text.size() + 2});
  }

  DialectImporter& importer_;
  JsonLosses losses_;
  Nanos latest_ = INT64_MIN;
  OpenBegins open_begins_;
  JsonEventParser<DialectEvent> begin_parser_{/*reads_begins=*/true};
  std::string begin_text_;
};

/// Gives the parts of a Chrome trace to these members of `importer`, in the file's order and one at a time, though not
/// all on one thread. A begin and its end come as one event with a duration, in the end's place. Only the first member
/// is needed, and the first three may throw BadEvent.
///
///     void on_host_event(const DialectEvent& event);
///     void on_gpu_event(const DialectEvent& event);
///     void on_metadata(std::string_view text);
///     void on_member(std::string_view key, std::string_view value);  // These two as in JsonHandlers.
///     void on_unparsed(std::string_view text);
template <class DialectEvent, class DialectImporter>
JsonLosses read_chrome_trace(TraceFile& file, DialectImporter& importer) {
  return ChromeTraceReader<DialectEvent, DialectImporter>(importer).read(file);
}

}  // namespace optally::trace
