#include "cli/capture_names.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "cupti_tracer/destination.hpp"
#include "cupti_tracer/name_pattern.hpp"
#include "trace/output_file.hpp"

namespace optally::cli {
namespace {

namespace fs = std::filesystem;

std::string escaped(std::string_view text) {
  std::string literal;
  for (const char letter : text) literal += letter == '/' ? "/" : std::string{'\\', letter};
  return literal;
}

std::string wildcards_of(const std::string& pattern,
                         const std::function<std::string(const tracer::NameField&)>& field) {
  std::string wildcards;
  tracer::parse_name(
      pattern, [&](char letter) { wildcards += escaped({&letter, 1}); },
      [&](const tracer::NameField& found) { wildcards += field(found); });
  return wildcards;
}

std::vector<fs::path> regular_files(const std::string& wildcards) {
  glob_t found{};
  glob(wildcards.c_str(), GLOB_PERIOD, nullptr, &found);
  std::vector<fs::path> files;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (std::error_code gone; fs::is_regular_file(path, gone)) files.emplace_back(path);
  }
  globfree(&found);
  return files;
}

bool ends_with_its_host(const std::string& file) {
  const std::optional<capture::Origin> origin = capture::origin_of(file);
  for (size_t dot = file.find('.'); origin && dot != file.npos; dot = file.find('.', dot + 1)) {
    if (tracer::host_id(file.substr(dot + 1)) == origin->run.host) return true;
  }
  return false;
}

}  // namespace

std::string pattern_in(const fs::path& folder, const std::string& name) {
  std::string literal;
  for (const char letter : folder.string()) literal.append(letter == '%' ? 2 : 1, letter);
  return fs::path(literal) / name;
}

std::vector<fs::path> files_matching(const std::string& pattern) {
  const std::string wildcards = wildcards_of(pattern, [](const tracer::NameField&) { return "*"; });
  std::vector<fs::path> files = regular_files(wildcards);
  // Hosts that share a name get NAME.HOST.
  for (fs::path& file : regular_files(wildcards + ".*")) {
    if (ends_with_its_host(file) && std::ranges::find(files, file) == files.end()) files.push_back(std::move(file));
  }
  return files;
}

void refuse_taken_names(const std::string& pattern, bool replace) {
  const std::string own_name = tracer::expand_name(pattern, getpid());
  if (fs::exists(own_name) && !fs::is_regular_file(own_name)) {
    throw std::runtime_error(fmt::format("cannot record to {}, which is not a regular file", own_name));
  }
  const trace::OutputFile trial(own_name, replace);

  // A variable that we lack will be set by a launcher, to the values that it had the last time. Pids will differ.
  bool has_pid = false;
  const std::string wildcards = wildcards_of(pattern, [&](const tracer::NameField& field) -> std::string {
    has_pid = has_pid || field.letter == 'p';
    if (field.letter == 'h') return escaped(tracer::expand_name("%h", 0));
    const char* const value = std::getenv(field.variable.c_str());
    return value != nullptr ? escaped(value) : "*";
  });
  if (has_pid) return;
  for (const fs::path& file : regular_files(wildcards)) {
    // An unfinished one may be from this job's launcher on another node, which has other ranks.
    const std::optional<capture::Origin> origin = capture::origin_of(file);
    if (origin && origin->header.size != 0) trace::refuse_to_replace(file, replace);
  }
}

}  // namespace optally::cli
