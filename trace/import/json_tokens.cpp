#include "trace/import/json_tokens.hpp"

#include <charconv>
#include <cmath>

namespace optally::trace {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The whole part of a number, which tools write as 3, 3.0 or "3". std::from_chars is too slow here.
struct Digits {
  /// Something other than a digit must follow the token.
  explicit Digits(std::string_view token) : next(token.data() + token.starts_with('"')), negative(*next == '-') {
    const char* const first = next += negative;
    for (; is_digit(*next); ++next) magnitude = magnitude * 10 + (*next - '0');
    count = next - first;
  }

  int64_t value() const { return static_cast<int64_t>(negative ? 0 - magnitude : magnitude); }

  const char* next;
  bool negative;
  uint64_t magnitude = 0;
  size_t count = 0;
};

/// Infinite if it is too large or no number.
long double parse_real(std::string_view token) {
  long double value = INFINITY;
  std::from_chars(token.data() + token.starts_with('"'), token.data() + token.size(), value);
  return value;
}

}  // namespace

int64_t parse_integer(std::string_view token) {
  const Digits whole(token);
  if (*whole.next != '.' && *whole.next != 'e' && *whole.next != 'E') [[likely]] {
    return whole.value();
  }
  const long double real = parse_real(token);
  return std::abs(real) < 0x1p63 ? static_cast<int64_t>(real) : 0;
}

Nanos parse_microseconds(std::string_view token) {
  constexpr uint64_t limit = INT64_MAX / 2000;
  const Digits whole(token);
  if (whole.count == 0 || whole.count > 18 || whole.magnitude >= limit) return unusable_time;

  const char* next = whole.next;
  Nanos tenths = 0;
  if (*next == '.') {
    for (int weight = 1000; is_digit(*++next); weight /= 10) tenths += (*next - '0') * weight;
  }
  if (*next == 'e' || *next == 'E') {
    const long double value = parse_real(token);
    if (std::abs(value) >= limit) return unusable_time;
    return std::llround(value * 1000);
  }
  return whole.value() * 1000 + (whole.negative ? -1 : 1) * ((tenths + 5) / 10);
}

int64_t parse_track_id(std::string_view token) {
  constexpr std::string_view stream = "\"stream ";
  const Digits id(token.starts_with(stream) ? token.substr(stream.size()) : token);
  // Text such as "500 (rank 1)" is more than its number.
  const bool has_more = token.starts_with('"') && !token.starts_with(stream) && *id.next != '"' && *id.next != '.';
  if (id.count > 0 && !has_more) return id.value();
  return -static_cast<int64_t>(std::hash<std::string_view>()(token.substr(0, token.rfind('"'))) >> 16);
}

}  // namespace optally::trace
