#include "report/text/safe_text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace optally::report {

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  // fmt gives a string literal, whose quotes and escaped quotes and backslashes we have no use for.
  const std::string literal = fmt::format("{:?}", text);
  std::string result;
  for (size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '"' || literal[at + 1] == '\\')) ++at;
    result += literal[at];
  }
  return result;
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (size_t end = text.find('\n'); end != text.npos; end = text.find('\n')) {
    lines += printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + printable(text);
}

std::string without_formulas(std::string_view text, std::string_view separators) {
  std::string result;
  bool starts_cell = true;
  for (const char c : text) {
    if (starts_cell && std::string_view("=+-@").find(c) != std::string_view::npos) result += '\'';
    starts_cell = separators.find(c) != std::string_view::npos || (starts_cell && (c == ' ' || c == '"'));
    result += c;
  }
  return result;
}

std::string csv_cell(std::string_view text) {
  // Some locales split lines at semicolons, and quotes that begin in the middle of such a cell do not stop them.
  std::string cell = without_formulas(printable(text), ";");
  if (std::ranges::none_of(cell, [](char c) { return c == ',' || c == ';' || c == '"'; })) return cell;
  std::string quoted = "\"";
  for (const char c : cell) {
    if (c == '"') quoted += c;
    quoted += c;
  }
  return quoted + '"';
}

std::string markdown_code(std::string_view text) {
  if (text.empty()) return {};
  std::string code;
  size_t run = 0;
  size_t longest_run = 0;
  for (const char c : printable(text)) {
    run = c == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    // A backslash of the name's own would take the bar's escape for itself.
    if (c == '|') code += code.ends_with('\\') ? " \\" : "\\";
    code += c;
  }
  return fmt::format("{0}{1}{2}{1}{0}", std::string(longest_run + 1, '`'), longest_run > 0 ? " " : "", code);
}

std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|~&#$").find(c) != std::string_view::npos) result += '\\';
    // GitHub finds mentions and addresses after it has removed escapes, so a comment has to separate them.
    if (c == '/' && result.ends_with(':')) result += "<!-->";
    result += c;
    if (c == '@') result += "<!-->";
  }
  return result;
}

}  // namespace optally::report
