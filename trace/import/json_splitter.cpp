#include "trace/import/json_splitter.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "trace/json/text.hpp"

namespace optally::trace {
namespace {

constexpr size_t max_piece_mib = 64;

bool is_json_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

}  // namespace

void JsonSplitter::feed(std::string_view text, uint64_t offset, bool ends_between_events) {
  if (offset == 0 && text.starts_with("\xEF\xBB\xBF")) {
    text.remove_prefix(3);
    offset = 3;
  }
  offset_ = offset - waiting_.size();
  waiting_ += text;
  take_waiting(ends_between_events ? 0 : json_lookahead_bytes);
  if (piece_.size() + string_.size() > max_piece_mib << 20) {
    throw std::runtime_error(
        fmt::format("the JSON value at byte {} is over the limit of {} MiB", piece_offset_, max_piece_mib));
  }
}

void JsonSplitter::take_waiting(size_t kept) {
  std::string_view text = waiting_;
  for (; text.size() > kept; text.remove_prefix(1), ++offset_) {
    if (in_string_) {
      take_in_string(text);
    } else if (!brackets_.empty()) {
      take_nested(text);
    } else if (place_ == Place::rubbish) {
      take_rubbish(text);
    } else {
      take_outermost(text);
    }
    if (text.front() == '\n') {
      indent_ = 0;
    } else if (indent_ != after_text) {
      indent_ = is_json_space(text.front()) ? indent_ + 1 : after_text;
    }
  }
  waiting_.erase(0, waiting_.size() - text.size());
}

void JsonSplitter::take_in_string(std::string_view text) {
  const char byte = text.front();
  const bool is_escaped = std::exchange(after_backslash_, false);
  if (byte == '"' && !is_escaped) {
    if (!may_repair_) return end_string();
    const StringPlace in_object = brackets_.size() == 1 ? StringPlace::event : StringPlace::object;
    if (quote_ends_string(text.substr(1), brackets_.back() == '[' ? StringPlace::array : in_object, is_unescaped_)) {
      return end_string();
    }
    is_unescaped_ = true;
  } else if (byte == '\\' && !is_escaped && !is_unescaped_) {
    after_backslash_ = !may_repair_ || is_json_escape(text.substr(1));
    is_unescaped_ = !after_backslash_;
  } else if (byte == '\n' && place_ == Place::events && starts_event(text)) {
    // The event was cut short inside this string.
    return emit(on_event_);
  }
  is_ascii_ &= static_cast<uint8_t>(byte) < 0x80;
  string_ += byte;
}

void JsonSplitter::end_string() {
  append_escaped(piece_, string_, is_unescaped_);
  piece_ += '"';
  string_.clear();
  in_string_ = false;
}

void JsonSplitter::take_nested(std::string_view text) {
  const char byte = text.front();
  const bool in_event = place_ == Place::events && !brackets_.empty();
  const bool expects_value = in_event && (last_token_ == ':' || brackets_.back() == '[');
  const bool may_nest = expects_value && (last_token_ == ':' || last_token_ == ',' || last_token_ == '[');
  const bool is_in_line_with_event = indent_ != after_text && indent_ == piece_indent_;
  if (byte == '{' && in_event && (!may_nest || is_in_line_with_event) && starts_event(text)) {
    // The event before this one was cut short.
    emit(on_event_);
  }
  if (piece_.empty()) {
    piece_offset_ = offset_;
    piece_indent_ = indent_;
  }
  piece_ += byte;
  if (is_json_space(byte)) return;
  last_token_ = byte;
  if (byte == '"') {
    in_string_ = true;
    may_repair_ = expects_value;
    is_unescaped_ = after_backslash_ = false;
  } else if (byte == '{' || byte == '[') {
    brackets_ += byte;
    if (brackets_.size() > max_json_depth) {
      throw std::runtime_error(
          fmt::format("the JSON value at byte {} nests deeper than the limit of {}", piece_offset_, max_json_depth));
    }
  } else if (byte == '}' || byte == ']') {
    brackets_.pop_back();
    if (brackets_.empty() && place_ == Place::events) emit(on_event_);
  }
}

void JsonSplitter::take_outermost(std::string_view text) {
  const char byte = text.front();
  if (is_json_space(byte)) return;

  if (place_ == Place::before && byte == '{') {
    place_ = Place::members;
  } else if (byte == '[' && (place_ == Place::before || piece_ == R"("traceEvents":)")) {
    after_events_ = place_ == Place::before ? Place::after : Place::members;
    place_ = Place::events;
    saw_events_ = true;
    piece_.clear();
  } else if (place_ == Place::members && (byte == ',' || byte == '}')) {
    if (!piece_.empty()) emit(on_member_);
    if (byte == '}') place_ = Place::after;
  } else if ((place_ == Place::members && byte != ']') || (place_ == Place::events && byte == '{')) {
    take_nested(text);
  } else if (place_ == Place::events && byte == ']') {
    place_ = after_events_;
  } else if (place_ != Place::events) {
    throw std::runtime_error(fmt::format("not valid JSON: unexpected text at byte {}", offset_));
  } else if (byte != ',') {
    on_event_(text.substr(0, 1), offset_);
    place_ = Place::rubbish;
  }
}

void JsonSplitter::take_rubbish(std::string_view text) {
  const bool ends_file = text.front() == ']' && text.size() < json_lookahead_bytes &&
                         text.find_first_not_of("} \n\r\t", 1) == std::string_view::npos;
  if (!ends_file && !(text.front() == '{' && starts_event(text))) return;
  place_ = Place::events;
  take_outermost(text);
}

void JsonSplitter::emit(const Handler& handler) {
  if (!std::exchange(is_ascii_, true)) {
    std::string restored;
    piece_ = protect_bytes(restore_bytes(piece_, restored));
  }
  handler(piece_, piece_offset_);
  piece_.clear();
  brackets_.clear();
  string_.clear();
  in_string_ = false;
}

std::string repaired_event(std::string_view text) {
  std::string repaired;
  JsonSplitter splitter([&](std::string_view event, uint64_t) { repaired += event; }, [](auto, auto) {});
  splitter.feed("[" + std::string(text), 0, true);
  return repaired;
}

}  // namespace optally::trace
