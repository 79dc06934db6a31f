// Reads values from the raw text of a Chrome trace's events. simdjson's padding must follow the text.
#pragma once

#include <cstring>
#include <string_view>

#include "trace/event.hpp"

namespace optally::trace {

/// Thrown for an event that makes no sense. It costs that event and a warning, and the rest of the file is read.
struct BadEvent {
  /// Such as "it lacks a name". It must be a literal.
  std::string_view why;
};

inline constexpr std::string_view not_json = "it is not valid JSON";
inline constexpr std::string_view unusable_start = "its ts is not a usable time";

/// What parse_microseconds() gives for something that is no number, or is 146 years or more.
inline constexpr Nanos unusable_time = INT64_MIN;

/// Whether the JSON string whose text starts at `text`, after its quote, is `wanted`. This may read past a shorter one.
template <size_t Size>
bool is_string(const char* text, const char (&wanted)[Size]) {
  return std::memcmp(text, wanted, Size - 1) == 0 && text[Size - 1] == '"';
}

/// Takes 3, 3.0 or "3". Arguments may be read before their event's category is known, and other categories use the same
/// keys for other things, so this gives 0 for what is not a number.
int64_t parse_integer(std::string_view token);

/// A `ts` or `dur`. It works on the digits, because a double resolves only a quarter of a microsecond of an epoch time.
Nanos parse_microseconds(std::string_view token);

/// A pid or tid, which may be written as 7, "7" or "stream 7", or be any other text. No digit may follow it.
int64_t parse_track_id(std::string_view token);

}  // namespace optally::trace
