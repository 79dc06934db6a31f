#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "trace/import/json_repair.hpp"

namespace optally::trace {

inline constexpr size_t max_json_depth = 256;

/// Cuts a Chrome trace into its events and its other top-level members, a byte at a time. Strings that their writer did
/// not escape come out as valid JSON. After a damaged event, it goes on from the next.
class JsonSplitter {
 public:
  /// Is given the text of an event or of a `"key":value` member, and where in the file it starts. An event's text need
  /// not be valid: it may be a fragment, or anything else that lay among the events.
  using Handler = std::function<void(std::string_view text, uint64_t offset)>;

  JsonSplitter(Handler on_event, Handler on_member)
      : on_event_(std::move(on_event)), on_member_(std::move(on_member)) {}

  /// Takes the next bytes, which start at `offset` in the file. Unless `ends_between_events`, it may keep the last few
  /// until it sees what follows.
  void feed(std::string_view text, uint64_t offset, bool ends_between_events);
  /// Comes at the end of the file.
  void finish() { take_waiting(0); }

  /// While this holds, whole events may be left out of what is fed.
  bool between_events() const { return place_ == Place::events && piece_.empty() && waiting_.empty(); }
  bool saw_events() const { return saw_events_; }
  bool finished() const { return place_ == Place::after; }
  /// Whether the file so far is an array of whole events that lacks only its closing bracket.
  bool is_open_array() const { return between_events() && after_events_ == Place::after; }

 private:
  enum class Place : uint8_t { before, members, events, rubbish, after };

  /// Takes all but `kept` bytes.
  void take_waiting(size_t kept);
  /// Each is given the text from its byte on.
  void take_in_string(std::string_view text);
  void take_nested(std::string_view text);
  void take_outermost(std::string_view text);
  void take_rubbish(std::string_view text);
  void end_string();
  void emit(const Handler& handler);

  Handler on_event_;
  Handler on_member_;
  Place place_ = Place::before;
  Place after_events_ = Place::members;
  bool saw_events_ = false;
  /// What has been fed and not taken, and where in the file the next byte to take is.
  std::string waiting_;
  uint64_t offset_ = 0;
  /// How much white space its line has before that byte, if it has nothing else.
  static constexpr size_t after_text = SIZE_MAX;
  size_t indent_ = after_text;

  /// The event or member being gathered, its open brackets, and its last byte outside strings and white space.
  std::string piece_;
  uint64_t piece_offset_ = 0;
  size_t piece_indent_ = after_text;
  std::string brackets_;
  char last_token_ = 0;
  bool is_ascii_ = true;

  /// The string being gathered, and the state within it.
  std::string string_;
  bool in_string_ = false;
  /// Only the values in events are repaired: a top-level member may hold any text of the user's.
  bool may_repair_ = false;
  bool is_unescaped_ = false;
  bool after_backslash_ = false;
};

/// One event's text with its strings escaped, for an event that did not come through a splitter.
std::string repaired_event(std::string_view text);

}  // namespace optally::trace
