// PyTorch and ONNX Runtime put names between quotes as they are, with any quotes, backslashes and control bytes. These
// functions tell where such a string ends by what follows a quote. They never read valid JSON in any other way than a
// parser does.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace optally::trace {

/// How far these functions look. They must be given this much, or all that is left of the file.
inline constexpr size_t json_lookahead_bytes = 256;

/// What is around a string that is a value.
enum class StringPlace : uint8_t {
  /// An event itself, as for its name.
  event,
  object,
  array,
};

/// Whether a quote ends its string, if `after` follows it. `is_unescaped` is whether the string has already shown that
/// its writer escapes nothing.
bool quote_ends_string(std::string_view after, StringPlace place, bool is_unescaped);

/// Whether a backslash starts one of JSON's escapes, if `after` follows it.
bool is_json_escape(std::string_view after);

/// Whether `text` starts with a brace and one of an event's keys, after any white space.
bool starts_event(std::string_view text);

/// Appends what was between a string's quotes as the inside of a valid JSON string, apart from its encoding.
void append_escaped(std::string& json, std::string_view text, bool is_unescaped);

}  // namespace optally::trace
