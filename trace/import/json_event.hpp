#pragma once

#include <simdjson.h>

#include <string_view>
#include <vector>

#include "trace/import/json_tokens.hpp"

namespace optally::trace {

inline constexpr Nanos one_day = 86'400'000'000'000;

/// The fields that an element of `traceEvents` has in every dialect. A dialect derives its own event type, and replaces
/// those of the last five members that it needs.
struct JsonEvent {
  enum class Kind : uint8_t {
    /// Counted in Losses::ignored_events.
    unread,
    /// Drawn for viewers from other events of the file. It is skipped and not counted.
    decoration,
    metadata,
    /// The begin or the end of a slice. Importers do not see these, but one event for each pair.
    edge,
    /// Something on a host thread: `host_kind` says what.
    host,
    gpu,
  };

  /// A dialect without categories sets this in its constructor.
  Kind kind = Kind::unread;
  /// As HostSpan::kind.
  EventKind host_kind = EventKind::range_begin;
  /// Its `ph`, which for a pair is that of the begin: `B`, or `b` for a slice that need not nest.
  char phase = 0;
  /// False for an instant event, which ends at its start.
  bool has_duration = false;
  /// For a begin that has no end. It lasts until the last moment of the file.
  bool unclosed = false;
  /// For metadata, the JSON text of the whole event.
  std::string_view name;
  int64_t pid = 0;
  int64_t tid = 0;
  /// The JSON text of the pid and the tid, and any white space after them.
  std::string_view pid_token;
  std::string_view tid_token;
  Nanos start = 0;
  Nanos end = 0;

  /// As HostSpan's.
  uint8_t phase_begin_flags() const { return phase == 'b' ? flag::start_end : 0; }
  uint8_t phase_end_flags() const { return unclosed ? flag::unclosed : 0; }

  /// A longer duration is the profiler's mistake, such as an end from which no start was subtracted.
  static constexpr Nanos longest = 365 * one_day;
  /// Whether counters, of phase `C`, are read like instant events.
  static constexpr bool reads_counters = false;
  /// These two are given the raw text of a string from after its opening quote: see is_string(). The first sets `kind`,
  /// unless the category is not read.
  void read_category(const char* /*category*/) {}
  void read_argument(const char* /*key*/, simdjson::ondemand::value&) {}
  /// Comes whenever the name or the category has been read, in either order. It may change `kind`.
  void read_name() {}

 protected:
  /// Empty if it is not a string.
  static std::string_view text_of(simdjson::ondemand::value& value) {
    return value.is_string() ? value.get_string(true).value() : std::string_view();
  }
};

/// GPU work whose duration cannot be true still ran, so it is kept as untimed. Any other such event is bad.
template <class DialectEvent>
void set_duration(DialectEvent& event, Nanos duration) {
  event.has_duration = duration >= 0 && duration <= DialectEvent::longest;
  if (event.has_duration) [[likely]] {
    event.end = event.start + duration;
  } else if (event.kind != JsonEvent::Kind::gpu) {
    throw BadEvent{"its duration is negative, absurdly long or no number"};
  }
}

/// An event of phase `B`, `E`, `b` or `e`, with what it takes to pair it.
struct JsonEdge {
  /// `object` is the event, from its start.
  JsonEdge(simdjson::ondemand::object& object, char phase);

  bool is_begin;
  /// Equal for the edges that can pair: a hash of the pid and the tid, or for `b` and `e` of the pid, `cat` and `id`.
  uint64_t track = 0;
  /// A hash, or 0 if it has none.
  uint64_t name = 0;
  Nanos time = 0;
  /// Of the whole event.
  std::string_view text;
};

/// Parses arrays of events into `DialectEvent`, which is derived from JsonEvent.
template <class DialectEvent>
class JsonEventParser {
 public:
  /// With `reads_begins`, a begin is read like an instant event, and not kept as an edge.
  explicit JsonEventParser(bool reads_begins = false) : reads_begins_(reads_begins) {}

  /// Parses a JSON array of events, which simdjson's padding must follow. Returns what is wrong with it, or nothing.
  /// It is flattened because GCC otherwise leaves simdjson's small functions out of line in a unity build.
  [[gnu::flatten]] std::string_view parse(std::string_view array) {
    events_.clear();
    edges_.clear();
    unread_ = 0;
    try {
      simdjson::ondemand::document document =
          parser_.iterate(array.data(), array.size(), array.size() + simdjson::SIMDJSON_PADDING);
      for (simdjson::ondemand::object object : document.get_array()) {
        const JsonEvent::Kind kind = parse_event(object, events_.emplace_back());
        if (kind == JsonEvent::Kind::unread) ++unread_;
        if (is_skipped(kind)) events_.pop_back();
      }
      return document.at_end() ? "" : not_json;
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      return error.error() == simdjson::INCORRECT_TYPE ? "a field has the wrong type" : not_json;
    } catch (const BadEvent& bad) {
      return bad.why;
    }
  }

  /// All but the unread events and the decoration. They refer to the text, and last until the next parse().
  std::vector<DialectEvent>& events() { return events_; }
  /// One for each of those whose kind is `edge`, in order.
  const std::vector<JsonEdge>& edges() const { return edges_; }
  /// How many events of the last parse() were unread.
  uint64_t unread() const { return unread_; }

 private:
  static bool is_skipped(JsonEvent::Kind kind) {
    return kind == JsonEvent::Kind::unread || kind == JsonEvent::Kind::decoration;
  }

  bool is_instant(char phase) const {
    return phase == 'i' || phase == 'I' || (phase == 'C' && DialectEvent::reads_counters) ||
           (reads_begins_ && (phase == 'B' || phase == 'b'));
  }

  /// Returns the event's kind. It stops as soon as it knows that the event is skipped.
  JsonEvent::Kind parse_event(simdjson::ondemand::object object, DialectEvent& event) {
    bool has_category = false;
    std::string_view start;
    std::string_view duration;
    for (simdjson::ondemand::field field : object) {
      const char* const key = field.key().raw();
      simdjson::ondemand::value& value = field.value();
      if (is_string(key, "ph")) {
        event.phase = value.raw_json_token().data()[1];
        if (event.phase != 'X' && !is_instant(event.phase)) return parse_other_phase(object, event);
      } else if (is_string(key, "cat")) {
        event.read_category(value.raw_json_token().data() + 1);
        has_category = true;
        event.read_name();
        if (is_skipped(event.kind) && event.phase != 0) return event.kind;
      } else if (is_string(key, "name")) {
        event.name = value.get_string(true);
        event.read_name();
        if (has_category && is_skipped(event.kind) && event.phase != 0) return event.kind;
      } else if (is_string(key, "pid")) {
        event.pid_token = value.raw_json_token();
        event.pid = parse_track_id(event.pid_token);
      } else if (is_string(key, "tid")) {
        event.tid_token = value.raw_json_token();
        event.tid = parse_track_id(event.tid_token);
      } else if (is_string(key, "ts")) {
        start = value.raw_json_token();
      } else if (is_string(key, "dur")) {
        duration = value.raw_json_token();
      } else if (is_string(key, "args") && value.raw_json_token().starts_with('{')) {
        for (simdjson::ondemand::field argument : simdjson::ondemand::object(value)) {
          event.read_argument(argument.key().raw(), argument.value());
        }
      }
    }
    // Writers end their arrays with `{}`, so that each event can have a comma after it.
    if (event.phase == 0 && !has_category && event.name.empty()) return JsonEvent::Kind::decoration;
    if (!is_skipped(event.kind)) parse_times(start, duration, event);
    return event.kind;
  }

  static void parse_times(std::string_view start, std::string_view duration, DialectEvent& event) {
    event.has_duration = event.phase == 'X';
    if (event.phase == 0 || start.empty() || (event.has_duration && duration.empty())) {
      throw BadEvent{"it lacks ph, ts or dur"};
    }
    event.start = event.end = parse_microseconds(start);
    if (event.start == unusable_time) throw BadEvent{unusable_start};
    if (event.has_duration) set_duration(event, parse_microseconds(duration));
  }

  JsonEvent::Kind parse_other_phase(simdjson::ondemand::object& object, DialectEvent& event) {
    switch (event.phase) {
      case 's':
      case 't':
      case 'f':
        // A flow arrow.
        return JsonEvent::Kind::decoration;
      case 'M':
        object.reset().value();
        event.name = object.raw_json();
        return event.kind = JsonEvent::Kind::metadata;
      case 'B':
      case 'E':
      case 'b':
      case 'e':
        object.reset().value();
        edges_.emplace_back(object, event.phase);
        return event.kind = JsonEvent::Kind::edge;
      default:
        return JsonEvent::Kind::unread;
    }
  }

  bool reads_begins_;
  simdjson::ondemand::parser parser_;
  std::vector<DialectEvent> events_;
  std::vector<JsonEdge> edges_;
  uint64_t unread_ = 0;
};

}  // namespace optally::trace
