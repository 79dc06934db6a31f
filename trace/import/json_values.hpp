// Reads the few parts of a Chrome trace that are parsed into a tree: top-level members and metadata events. These
// functions throw std::runtime_error for a value of the wrong type.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace optally::trace {

/// It refuses text that nests deeper than max_json_depth.
nlohmann::json parse_json(std::string_view text);

/// These take 3, 3.0 or "3". The first gives nothing for any other value.
std::optional<int64_t> as_whole_number(const nlohmann::json& value);
int64_t whole_number(const nlohmann::json& value);
std::optional<int64_t> whole_number_or_null(const nlohmann::json& value);

/// A string, with any bytes that are not UTF-8 restored.
std::string text_bytes(const nlohmann::json& text);

template <class Convert>
auto convert_each(const nlohmann::json& array, Convert convert) {
  std::vector<decltype(convert(array))> items;
  for (const nlohmann::json& item : array) items.push_back(convert(item));
  return items;
}

/// An event of phase `M`. One that cannot be read throws BadEvent.
struct MetadataEvent {
  explicit MetadataEvent(std::string_view text);

  std::string name;
  int64_t pid = 0;
  int64_t tid = 0;
  nlohmann::json arguments;
};

}  // namespace optally::trace
