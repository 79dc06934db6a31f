#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "trace/catalog.hpp"
#include "trace/hash_map.hpp"
#include "trace/import/open.hpp"

struct sqlite3;
struct sqlite3_value;

namespace optally::trace {

/// One row of a table. Each call takes the next column.
class Row {
 public:
  explicit Row(sqlite3_value** values) : next_(values) {}

  int64_t integer(int64_t if_null = 0);
  /// Text or a blob; empty for NULL. It lasts as long as the row.
  std::string_view bytes();

 private:
  sqlite3_value** next_;
};

/// Someone else's SQLite file, which is never written to. Nothing is created beside it, and none of its code is run.
class Database {
 public:
  Database(const std::filesystem::path& path, LoadProgress progress);
  Database(const Database&) = delete;

  bool has(std::string_view table) const;
  /// Visits a table's rows; a missing table has none. A column named with a final `?` may be missing, and is then NULL.
  /// Some exports give tables a version, so `NAME_V2` or the like stands in for a missing `NAME`.
  void each(std::string_view wanted, const std::vector<std::string_view>& columns,
            const std::function<void(Row)>& visit) const;
  /// Adds to `losses` the rows of the event tables that each() has not visited. An event table is one with a column
  /// named `start` or `timestamp`.
  void count_unread_events(Losses& losses) const;

 private:
  /// Empty if there is neither the table nor a version of it.
  std::string_view find_table(std::string_view name) const;
  void note_if_variant(const std::string& table, Losses& losses) const;
  void restrict_connection(uint64_t file_bytes);
  std::vector<std::string> columns_of(std::string_view table) const;
  void scan(std::string_view table, const std::string& columns, const std::function<void(Row)>& visit) const;
  void show_progress() const;
  void query(const std::string& sql, const std::function<void(Row)>& visit) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::vector<std::string> tables_;
  mutable HashSet<std::string> visited_tables_;
  /// The names that each() was given, also of tables that are missing.
  mutable HashSet<std::string> wanted_tables_;
  LoadProgress progress_;
  double pages_ = 1;
  /// How many instructions SQLite's virtual machine may run for one table, and how many of those are left.
  int64_t most_steps_ = 0;
  mutable int64_t steps_left_ = 0;
};

/// A database's table of strings by number. Only those that are used become names.
class StringTable {
 public:
  StringTable(const Database& database, std::string_view table, std::string_view key, Names& names);

  /// These are empty for a number that is not in the table.
  std::string_view text(int64_t id) const;
  NameId name(int64_t id);

 private:
  struct Entry {
    std::string text;
    NameId name = 0;
  };
  HashMap<int64_t, Entry> entries_;
  Names& names_;
};

}  // namespace optally::trace
