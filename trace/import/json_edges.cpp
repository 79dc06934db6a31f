#include "trace/import/json_edges.hpp"

#include <algorithm>

namespace optally::trace {
namespace {

uint64_t hash_of_token(std::string_view token) {
  return std::hash<std::string_view>()(token.substr(0, token.find_last_not_of(" \n\r\t") + 1));
}

}  // namespace

// It reads only raw text: simdjson has no room to unescape a string twice.
[[gnu::noinline]] JsonEdge::JsonEdge(simdjson::ondemand::object& object, char phase)
    : is_begin(phase == 'B' || phase == 'b') {
  const bool is_async = phase == 'b' || phase == 'e';
  uint64_t process = 0;
  uint64_t thread = 0;
  uint64_t async_id = 0;
  time = unusable_time;
  for (simdjson::ondemand::field field : object) {
    const char* const key = field.key().raw();
    simdjson::ondemand::value& value = field.value();
    // clang-format off
    if (is_string(key, "ts")) time = parse_microseconds(value.raw_json_token());
    else if (is_string(key, "pid")) process = parse_track_id(value.raw_json_token());
    else if (is_string(key, "tid")) thread = parse_track_id(value.raw_json_token());
    else if (is_string(key, "name")) name = hash_of_token(value.raw_json_token());
    else if (is_string(key, "cat") || is_string(key, "id") || is_string(key, "id2")) async_id += hash_of_token(value.raw_json());
    // clang-format on
  }
  if (time == unusable_time) throw BadEvent{unusable_start};
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  track = process * golden_ratio + (is_async ? ~async_id : thread);
  object.reset().value();
  text = object.raw_json();
}

std::optional<std::string> OpenBegins::take(const JsonEdge& end) {
  const auto track = tracks_.find(end.track);
  if (track == tracks_.end()) return std::nullopt;
  std::vector<Begin>& open = track->second;
  // Looking further would be quadratic in a file whose ends have names of their own.
  constexpr ptrdiff_t most_searched = 64;
  const auto searched = open.rbegin() + std::min(std::ssize(open), most_searched);
  const auto named = std::ranges::find(open.rbegin(), searched, end.name, &Begin::name);
  const auto begin = std::prev(named == searched ? open.end() : named.base());
  std::string text = std::move(begin->text);
  open.erase(begin);
  if (open.empty()) tracks_.erase(track);
  return text;
}

std::vector<std::string> OpenBegins::take_all() {
  std::vector<std::string> texts;
  for (auto& [track, open] : tracks_) {
    for (Begin& begin : open) texts.push_back(std::move(begin.text));
  }
  tracks_.clear();
  return texts;
}

}  // namespace optally::trace
