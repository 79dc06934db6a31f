#include "trace/import/conversions.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <sstream>

#include "trace/hash_map.hpp"

namespace optally::trace {
namespace {

bool is_nsys_on_path() {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / "nsys").c_str(), X_OK) == 0) return true;
  }
  return false;
}

/// An export is faster to read than its report, but one from before the report is of an earlier run. Without nsys the
/// export is all that can be read, and its time is likely that of its download.
bool is_stale_export(const std::string& exported, const std::string& report) {
  std::error_code missing;
  return std::filesystem::last_write_time(exported, missing) < std::filesystem::last_write_time(report, missing) &&
         is_nsys_on_path();
}

}  // namespace

std::vector<Repeat> find_conversions(std::span<const std::string> files) {
  HashMap<std::string_view, size_t> indexes;
  for (size_t file = 0; file < files.size(); ++file) indexes[files[file]] = file;
  const auto sibling = [&](std::string_view name, std::string_view suffix, std::string_view other) {
    if (!name.ends_with(suffix)) return std::optional<size_t>();
    const auto found = indexes.find(std::string(name.substr(0, name.size() - suffix.size())).append(other));
    return found != indexes.end() ? std::optional(found->second) : std::nullopt;
  };
  const auto first_with = [&](std::string_view suffix) -> size_t {
    return std::ranges::find_if(files, [&](const std::string& name) { return name.ends_with(suffix); }) - files.begin();
  };

  std::vector<Repeat> repeats;
  for (size_t file = 0; file < files.size(); ++file) {
    const std::string& name = files[file];
    for (const std::string_view json : {".trace.json.gz", ".trace.json"}) {
      if (const auto xplane = sibling(name, json, ".xplane.pb")) repeats.push_back({file, *xplane});
    }
    // JAX's copy of a host's trace.json.gz, for Perfetto.
    if (std::filesystem::path(name).filename().string().starts_with("perfetto_trace.json")) {
      const size_t xplane = first_with(".xplane.pb");
      const size_t original = xplane < files.size() ? xplane : first_with(".trace.json.gz");
      if (original < files.size()) repeats.push_back({file, original});
    }
    if (const auto exported = sibling(name, ".nsys-rep", ".sqlite")) {
      repeats.push_back(is_stale_export(files[*exported], name) ? Repeat{*exported, file} : Repeat{file, *exported});
    }
  }
  return repeats;
}

}  // namespace optally::trace
