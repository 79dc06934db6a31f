#include "trace/import/json_values.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "trace/import/json_splitter.hpp"
#include "trace/import/json_tokens.hpp"
#include "trace/json/text.hpp"

namespace optally::trace {

using nlohmann::json;

namespace {

/// Copying a value recurses, and most events have not been through the splitter, which limits their depth.
bool limit_depth(size_t depth, json::parse_event_t, const json&) {
  if (depth > max_json_depth) {
    throw std::runtime_error(fmt::format("it nests deeper than the limit of {}", max_json_depth));
  }
  return true;
}

}  // namespace

json parse_json(std::string_view text) { return json::parse(text, limit_depth); }

std::optional<int64_t> as_whole_number(const json& value) {
  if (value.is_number_integer()) return value.get<int64_t>();
  if (const auto* const real = value.get_ptr<const double*>()) {
    if (*real == std::trunc(*real) && std::abs(*real) < 0x1p63) return static_cast<int64_t>(*real);
  } else if (const auto* const text = value.get_ptr<const std::string*>()) {
    int64_t whole = 0;
    const char* const end = text->data() + text->size();
    if (std::from_chars(text->data(), end, whole) == std::from_chars_result{end}) return whole;
  }
  return std::nullopt;
}

int64_t whole_number(const json& value) {
  if (const std::optional<int64_t> whole = as_whole_number(value)) return *whole;
  throw std::runtime_error(fmt::format("{:.40} is not a whole number", value.dump()));
}

std::string text_bytes(const json& text) {
  if (!text.is_string()) throw std::runtime_error(fmt::format("{:.40} is not text", text.dump()));
  std::string storage;
  return std::string(restore_bytes(text.get_ref<const std::string&>(), storage));
}

std::optional<int64_t> whole_number_or_null(const json& value) {
  return value.is_null() ? std::nullopt : std::optional(whole_number(value));
}

MetadataEvent::MetadataEvent(std::string_view text) try {
  json event = json::parse(text, limit_depth, false);
  if (event.is_discarded()) event = parse_json(repaired_event(text));
  name = event.value("name", "");
  arguments = event.value("args", json::object());
  pid = parse_track_id(event.value("pid", json(0)).dump());
  tid = parse_track_id(event.value("tid", json(0)).dump());
} catch (const json::exception&) {
  throw BadEvent{"it is metadata that cannot be read"};
}

}  // namespace optally::trace
