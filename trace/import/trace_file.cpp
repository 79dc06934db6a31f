#include "trace/import/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace optally::trace {

void TraceFile::require_plain_file() const {
  if (!input_.is_plain_file()) throw std::runtime_error("only JSON can be gzipped or piped; save this as a plain file");
}

bool TraceFile::starts_as_json(std::string_view text) {
  const size_t first = text.find_first_not_of(" \n\r\t\xEF\xBB\xBF");
  return first != std::string_view::npos && (text[first] == '{' || text[first] == '[');
}

bool TraceFile::has_json_member(std::string_view name) const {
  const std::string_view text = head();
  if (!is_json() || text[text.find_first_of("{[")] != '{') return false;
  int depth = 0;
  std::string_view last_string;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      const size_t start = ++at;
      for (; at < text.size() && text[at] != '"'; ++at) {
        if (text[at] == '\\') ++at;
      }
      last_string = text.substr(start, at - start);
    } else if (text[at] == '{' || text[at] == '[') {
      ++depth;
    } else if (text[at] == '}' || text[at] == ']') {
      --depth;
    } else if (text[at] == ':' && depth == 1 && (last_string == name || last_string == "traceEvents")) {
      return last_string == name;
    }
  }
  return false;
}

std::vector<std::string_view> TraceFile::json_strings(std::string_view key) const {
  std::vector<std::string_view> values;
  const std::string_view text = is_json() ? head() : "";
  const std::string quoted = fmt::format("\"{}\"", key);
  for (size_t at = text.find(quoted); at != text.npos; at = text.find(quoted, at + 1)) {
    const size_t open = text.find_first_not_of(": \n\r\t", at + quoted.size());
    if (open == text.npos || text[open] != '"') continue;
    if (const size_t close = text.find('"', open + 1); close != text.npos) {
      values.push_back(text.substr(open + 1, close - open - 1));
    }
  }
  return values;
}

bool TraceFile::has_json_string(std::string_view key, std::string_view value) const {
  return std::ranges::count(json_strings(key), value) > 0;
}

const Database* TraceFile::database() {
  if (!head().starts_with("SQLite format 3")) return nullptr;
  require_plain_file();
  if (!database_) database_.emplace(path_, progress_);
  return &*database_;
}

std::string TraceFile::head_fingerprint() const { return fmt::format("{:016x}", input_.head_checksum()); }

std::string TraceFile::fingerprint() {
  // Databases and captures are not loaded through input(), and their starts have their sizes and the ids of their runs.
  constexpr uint64_t binary_bytes = 1 << 20;
  input_.skip(is_loaded_whole_ ? UINT64_MAX : binary_bytes);
  return fmt::format("{}{:016x}", head_fingerprint(), input_.checksum());
}

}  // namespace optally::trace
