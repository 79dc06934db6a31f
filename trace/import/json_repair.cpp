#include "trace/import/json_repair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

namespace optally::trace {
namespace {

std::string_view skip_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \n\r\t"), text.size()));
}

/// What follows the first byte of `text` and any white space after it.
std::string_view after_first(std::string_view text) { return skip_space(text.substr(1)); }

/// The key that `text` starts with, if a colon follows it. A key that runs past the text is given as empty.
std::optional<std::string_view> leading_key(std::string_view text) {
  if (!text.starts_with('"')) return std::nullopt;
  size_t end = 1;
  for (; end < text.size() && text[end] != '"'; ++end) {
    if (text[end] == '\\') ++end;
  }
  if (end >= text.size()) return "";
  const std::string_view rest = after_first(text.substr(end));
  if (!rest.empty() && !rest.starts_with(':')) return std::nullopt;
  return text.substr(1, end - 1);
}

bool is_event_key(std::optional<std::string_view> key) {
  constexpr auto keys = std::to_array<std::string_view>({"ph", "cat", "name", "pid", "tid", "ts", "dur", "args"});
  return key && std::ranges::count(keys, *key) > 0;
}

}  // namespace

bool quote_ends_string(std::string_view after, StringPlace place, bool is_unescaped) {
  after = skip_space(after.substr(0, json_lookahead_bytes));
  if (after.empty()) return true;
  const std::string_view next = after_first(after);
  if (place == StringPlace::array) return after.starts_with(',') || after.starts_with(']');
  if (after.starts_with(',')) {
    if (next.empty()) return true;
    // People put JSON in names, so in a name it takes more than JSON's grammar.
    if (is_unescaped && place == StringPlace::event) return is_event_key(leading_key(next));
    return next.starts_with('}') || leading_key(next).has_value();
  }
  if (!after.starts_with('}')) return false;
  if (next.empty() || next.starts_with(']') || next.starts_with('{')) return true;
  if (place != StringPlace::event) return next.starts_with(',') || next.starts_with('}');
  return next.starts_with(',') &&
         (after_first(next).empty() || after_first(next).starts_with('{') || next.starts_with(",\n"));
}

bool is_json_escape(std::string_view after) {
  if (after.empty()) return true;
  if (after.starts_with('"')) {
    // A name may end in a backslash. In valid JSON, no string has a line break and no letter follows a closing quote.
    after = after.substr(0, json_lookahead_bytes);
    if (after.find('\n') < after.find_first_not_of("}], \r\n", 1)) return false;
    const std::string_view rest = after_first(after);
    const std::string_view key = rest.starts_with(',') ? leading_key(after_first(rest)).value_or("") : "";
    return key.empty() || std::isalpha(static_cast<uint8_t>(key.front())) == 0;
  }
  if (!after.starts_with('u')) return std::string_view("\\/bfnrt").find(after.front()) != std::string_view::npos;
  return std::ranges::all_of(after.substr(1, 4), [](uint8_t digit) { return std::isxdigit(digit) != 0; });
}

bool starts_event(std::string_view text) {
  text = skip_space(text.substr(0, json_lookahead_bytes));
  return text.starts_with('{') && is_event_key(leading_key(after_first(text)));
}

void append_escaped(std::string& json, std::string_view text, bool is_unescaped) {
  for (const char byte : text) {
    if (static_cast<uint8_t>(byte) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<uint8_t>(byte));
      continue;
    }
    if (is_unescaped && (byte == '"' || byte == '\\')) json += '\\';
    json += byte;
  }
}

}  // namespace optally::trace
