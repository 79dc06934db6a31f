#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/import/database.hpp"
#include "trace/import/input.hpp"
#include "trace/import/open.hpp"

namespace optally::trace {

/// A file of unknown format, with what importers need to recognise and read it.
class TraceFile {
 public:
  TraceFile(const std::filesystem::path& path, LoadProgress progress)
      : path_(path), progress_(std::move(progress)), input_(path), is_json_(starts_as_json(head())) {}

  /// Captures from other files, for an importer that matches graph launches to them.
  std::span<const CapturedGraph> graph_captures;

  const std::filesystem::path& path() const { return path_; }
  const LoadProgress& progress() const { return progress_; }
  Input& input() { return input_; }
  /// The first 64 KiB, inflated if the file is gzipped.
  std::string_view head() const { return input_.head(); }

  /// Throws if the file is gzipped or a pipe, for an importer that opens path() itself.
  void require_plain_file() const;

  /// Whether it starts as a JSON object or array.
  bool is_json() const { return is_json_; }
  /// Whether it is a JSON object with a member of this name, within head() and before `traceEvents`.
  bool has_json_member(std::string_view name) const;
  /// The strings in head() that are values of this key, at any depth and as they are written. Empty unless it is JSON.
  std::vector<std::string_view> json_strings(std::string_view key) const;
  bool has_json_string(std::string_view key, std::string_view value) const;

  /// Null unless it is a SQLite database.
  const Database* database();

  /// Tells this file's content from others', whatever its name and whether or not it is gzipped. It consumes input(),
  /// and costs nothing once an importer has. It starts with head_fingerprint(), which needs only head().
  std::string fingerprint();
  std::string head_fingerprint() const;

 private:
  static bool starts_as_json(std::string_view text);

  std::filesystem::path path_;
  LoadProgress progress_;
  Input input_;
  bool is_json_;
  /// Whether an importer reads all of input(). An XPlane file starts with this byte, the tag of its first plane.
  bool is_loaded_whole_ = is_json_ || head().starts_with('\n');
  std::optional<Database> database_;
};

}  // namespace optally::trace
