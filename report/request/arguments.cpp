#include "report/request/arguments.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <charconv>
#include <cmath>

namespace optally::report {
namespace {

[[noreturn]] void refuse(std::string_view option, std::string_view rule) {
  throw std::runtime_error(fmt::format("{}: {}", option, rule));
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

size_t parse_top(std::string_view text) {
  const std::optional<int64_t> rows = parse_integer(text);
  if (!rows) refuse("--top", "must be a whole number");
  if (*rows < 0) refuse("--top", "must not be negative");
  return *rows;
}

StepSlice parse_steps(std::string_view text) {
  const auto index = [](std::string_view digits) {
    const std::optional<int64_t> value = parse_integer(digits);
    if (!value || *value == INT64_MAX) {
      refuse("--steps", "must be an index or a slice as in Python, such as 3, -1, 1: or 2:5");
    }
    return *value;
  };
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    const int64_t step = index(text);
    return {step, step == -1 ? std::nullopt : std::optional(step + 1)};
  }
  const auto bound = [&](std::string_view digits) {
    return digits.empty() ? std::nullopt : std::optional(index(digits));
  };
  return {bound(text.substr(0, colon)), bound(text.substr(colon + 1))};
}

trace::Nanos parse_time(std::string_view option, std::string_view text) {
  struct Suffix {
    std::string_view name;
    long double nanoseconds;
  };
  constexpr auto units = std::to_array<Suffix>({{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}});
  // A double would lose nanoseconds after a hundred days.
  long double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  std::string_view unit(end, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (error == std::errc() && value == 0 && unit.empty()) return 0;
  for (const auto [name, nanoseconds] : units) {
    if (error == std::errc() && unit == name && value >= 0 && value * nanoseconds < 9e18L)
      return std::llround(value * nanoseconds);
  }
  refuse(option, "must be a time from the trace's start with its unit, such as 1.5s, 20ms or 300us");
}

/// The name ends at the first `=`, so the regular expression may have others.
CategoryRule parse_category(const std::string& rule) {
  const size_t equals = rule.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == rule.size()) {
    throw std::runtime_error(fmt::format("--category {:?} is not NAME=REGEX, such as 'moe=topk|routing'", rule));
  }
  return {rule.substr(0, equals), compile_pattern("--category", rule.substr(equals + 1))};
}

void set_part(TracePart& part, std::string_view name, const std::string& text) {
  if (name == "--steps") {
    part.steps = parse_steps(text);
  } else if (name == "--within") {
    part.within = compile_pattern(name, text);
  } else if (name == "--from") {
    part.from = parse_time(name, text);
  } else if (name == "--to") {
    part.to = parse_time(name, text);
  } else {
    refuse(name, "there is no such option");
  }
  part.description += fmt::format("{}{} {}", part.description.empty() ? "" : " ", name, text);
  if (part.to && part.from.value_or(0) >= *part.to) refuse("--to", "must be later than --from, or than 0");
}

}  // namespace

void set_option(Options& options, std::string_view name, const std::string& text) {
  if (name == "--format") {
    options.format = text;
  } else if (name == "--style") {
    options.style = text;
  } else if (name == "--table") {
    options.tables.push_back(text);
  } else if (name == "--sort") {
    options.selection.sort = text;
  } else if (name == "--ascending") {
    options.selection.ascending = true;
  } else if (name == "--top") {
    options.selection.top = parse_top(text);
  } else if (name == "--filter") {
    options.selection.filter = compile_pattern(name, text);
  } else if (name == "--phase") {
    options.scope.phases.push_back(text);
  } else if (name == "--iteration-range") {
    options.scope.iteration = compile_pattern(name, text);
  } else if (name == "--category") {
    options.scope.categories.push_back(parse_category(text));
  } else {
    set_part(options.scope.part, name, text);
  }
}

double parse_percent(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value) || value < 0) {
    refuse("--fail-above", "must be a percentage that is not negative, such as 5");
  }
  return value;
}

Matcher compile_pattern(std::string_view option, const std::string& pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  // Names need not be valid UTF-8, so they are matched as bytes.
  options.set_encoding(RE2::Options::EncodingLatin1);
  const auto regex = std::make_shared<const RE2>(pattern, options);
  if (!regex->ok()) {
    throw std::runtime_error(fmt::format("{} {:?} is not a regular expression: {}", option, pattern, regex->error()));
  }
  return [regex](std::string_view name) { return RE2::PartialMatch(name, *regex); };
}

}  // namespace optally::report
