#include "trace/import/database.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

namespace optally::trace {
namespace {

[[noreturn]] void fail(sqlite3* connection) {
  const int code = sqlite3_extended_errcode(connection);
  const char* const why =
      code == SQLITE_INTERRUPT ? "it is damaged: it has more rows than fit in its size"
      : code == SQLITE_TOOBIG  ? "a row is over the limit of 64 MiB"
      : code == SQLITE_READONLY_ROLLBACK
          ? "its writer has not finished; if that has died, open a copy with sqlite3 once, with its -journal"
          : sqlite3_errmsg(connection);
  throw std::runtime_error(fmt::format("cannot read the database: {}", why));
}

/// The size of any write-ahead log or rollback journal beside the file, without which the database is incomplete.
uintmax_t pending_bytes(const std::filesystem::path& path) {
  uintmax_t bytes = 0;
  for (const char* suffix : {"-wal", "-journal"}) {
    std::error_code missing;
    const uintmax_t size = std::filesystem::file_size(path.string() + suffix, missing);
    bytes += missing ? 0 : size;
  }
  return bytes;
}

std::string quoted_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char byte : name) {
    if (byte == '"') quoted += '"';
    quoted += byte;
  }
  return quoted + '"';
}

std::string uri_of(const std::filesystem::path& path) {
  std::string uri = "file:";
  for (const char byte : path.string()) uri += fmt::format("%{:02x}", static_cast<uint8_t>(byte));
  return uri;
}

}  // namespace

int64_t Row::integer(int64_t if_null) {
  sqlite3_value* const value = *next_++;
  // SQLite reads NULL as 0, so most values take one call.
  const int64_t number = sqlite3_value_int64(value);
  return number == 0 && if_null != 0 && sqlite3_value_type(value) == SQLITE_NULL ? if_null : number;
}

std::string_view Row::bytes() {
  sqlite3_value* const value = *next_++;
  const auto* const data = static_cast<const char*>(sqlite3_value_blob(value));
  return {data, static_cast<size_t>(sqlite3_value_bytes(value))};
}

Database::Database(const std::filesystem::path& path, LoadProgress progress)
    : connection_(nullptr, sqlite3_close), progress_(std::move(progress)) {
  const std::filesystem::path file = std::filesystem::canonical(path);
  const uintmax_t pending = pending_bytes(file);
  // Even to read, SQLite creates files beside a database with a write-ahead log. It does not for an immutable one,
  // whose log it ignores, or if it keeps the log's index in memory, as it does without locks in exclusive mode.
  const std::string uri = uri_of(file) + (pending == 0 ? "?immutable=1" : "?vfs=unix-none");
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(uri.c_str(), &connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) fail(connection);
  restrict_connection(std::filesystem::file_size(file) + pending);
  query("PRAGMA locking_mode = EXCLUSIVE", [](Row) {});
  // Views and virtual tables have no root page.
  query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
        [&](Row row) { tables_.emplace_back(row.bytes()); });
  query("PRAGMA page_count", [&](Row row) { pages_ = row.integer(); });
}

void Database::restrict_connection(uint64_t file_bytes) {
  sqlite3* const connection = connection_.get();
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_drop_modules(connection, nullptr);
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, 64 << 20);
  // B-tree pages that point to the same child many times give a small file an endless table. So a scan's instructions
  // are limited by the file's size: a real row takes several bytes, and one instruction for each column.
  constexpr int steps_per_call = 4096;
  most_steps_ = 8 * file_bytes + (1 << 20);
  steps_left_ = most_steps_;
  sqlite3_progress_handler(
      connection, steps_per_call,
      [](void* left) -> int { return (*static_cast<int64_t*>(left) -= steps_per_call) < 0; }, &steps_left_);
}

bool Database::has(std::string_view table) const { return std::ranges::find(tables_, table) != tables_.end(); }

std::string_view Database::find_table(std::string_view name) const {
  std::string_view latest;
  for (const std::string_view table : tables_) {
    if (table == name) return table;
    if (!table.starts_with(name)) continue;
    const std::string_view suffix = table.substr(name.size());
    const bool versioned = suffix.starts_with("_V") && suffix.find_first_not_of("0123456789", 2) == suffix.npos;
    if (versioned && std::pair(table.size(), table) > std::pair(latest.size(), latest)) latest = table;
  }
  return latest;
}

void Database::each(std::string_view wanted, const std::vector<std::string_view>& columns,
                    const std::function<void(Row)>& visit) const {
  wanted_tables_.emplace(wanted);
  const std::string_view table = find_table(wanted);
  if (table.empty()) return;
  visited_tables_.emplace(table);
  steps_left_ = most_steps_;
  const std::vector<std::string> present = columns_of(table);
  std::vector<std::string> selected;
  for (const std::string_view column : columns) {
    const std::string_view name = column.substr(0, column.find('?'));
    const bool found = std::ranges::find(present, name) != present.end();
    if (!found && name == column) throw std::runtime_error(fmt::format("table {} has no column {}", table, name));
    selected.push_back(found ? fmt::format("\"{}\"", name) : "NULL");
  }
  scan(table, fmt::to_string(fmt::join(selected, ",")), visit);
}

// An aggregate function is handed each row's values inside SQLite's own loop. Stepping a statement and asking it for
// each column takes twice as long.
void Database::scan(std::string_view table, const std::string& columns, const std::function<void(Row)>& visit) const {
  struct Scan {
    const Database& database;
    const std::function<void(Row)>& visit;
    uint64_t rows = 0;
    /// An exception must not pass through SQLite.
    std::exception_ptr failure;
  } state{*this, visit};
  const auto on_row = [](sqlite3_context* context, int, sqlite3_value** values) {
    Scan& running = *static_cast<Scan*>(sqlite3_user_data(context));
    try {
      running.visit(Row(values));
      if (++running.rows % 4096 == 0) running.database.show_progress();
    } catch (...) {
      running.failure = std::current_exception();
      sqlite3_result_error_code(context, SQLITE_ABORT);
    }
  };
  const auto on_end = [](sqlite3_context*) {};
  if (sqlite3_create_function(connection_.get(), "optally_visit", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &state, nullptr,
                              on_row, on_end) != SQLITE_OK) {
    fail(connection_.get());
  }
  try {
    query(fmt::format("SELECT optally_visit({}) FROM {} NOT INDEXED", columns, table), [](Row) {});
  } catch (const std::runtime_error&) {
    if (state.failure) std::rethrow_exception(state.failure);
    throw;
  }
}

void Database::show_progress() const {
  if (!progress_) return;
  int pages_read = 0;
  int unused = 0;
  sqlite3_db_status(connection_.get(), SQLITE_DBSTATUS_CACHE_MISS, &pages_read, &unused, 0);
  progress_(std::min(pages_read / pages_, 1.0));
}

void Database::count_unread_events(Losses& losses) const {
  // One limit for all these tables together, since a hostile file can give many tables the same pages.
  steps_left_ = most_steps_;
  for (const std::string& table : tables_) {
    if (visited_tables_.contains(table)) continue;
    try {
      const auto is_time = [](const std::string& column) { return column == "start" || column == "timestamp"; };
      if (std::ranges::none_of(columns_of(table), is_time)) continue;
      // Not count(*), which walks all pages in a single instruction and so escapes the limit.
      query(fmt::format("SELECT count(1) FROM {} NOT INDEXED", quoted_identifier(table)), [&](Row row) {
        const int64_t rows = row.integer();
        losses.ignored_events += rows;
        if (rows > 0) note_if_variant(table, losses);
      });
    } catch (const std::runtime_error&) {
      add_once(losses.notes,
               "A table that optally does not read is damaged, so the count of ignored events is too low.");
      if (steps_left_ < 0) return;
    }
  }
}

void Database::note_if_variant(const std::string& table, Losses& losses) const {
  for (const std::string& wanted : wanted_tables_) {
    if (!table.starts_with(wanted + '_')) continue;
    losses.complete = false;
    add_once(losses.notes,
             fmt::format("The table {} was not read, and may hold events that belong in {}.", table, wanted));
  }
}

std::vector<std::string> Database::columns_of(std::string_view table) const {
  std::vector<std::string> columns;
  // This leaves out generated columns, which would run the file's own code.
  query(fmt::format("PRAGMA table_info({})", quoted_identifier(table)), [&](Row row) {
    row.integer();
    columns.emplace_back(row.bytes());
  });
  return columns;
}

void Database::query(const std::string& sql, const std::function<void(Row)>& visit) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail(connection_.get());
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int status = SQLITE_OK;
  std::vector<sqlite3_value*> values;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    values.resize(sqlite3_column_count(statement));
    // Using these directly is safe with one thread per connection.
    for (int column = 0; sqlite3_value*& value : values) value = sqlite3_column_value(statement, column++);
    visit(Row(values.data()));
  }
  if (status != SQLITE_DONE) fail(connection_.get());
}

StringTable::StringTable(const Database& database, std::string_view table, std::string_view key, Names& names)
    : names_(names) {
  database.each(table, {key, "value"}, [&](Row row) {
    Entry& entry = entries_[row.integer()];
    entry.text = row.bytes();
  });
}

std::string_view StringTable::text(int64_t id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::string_view() : found->second.text;
}

NameId StringTable::name(int64_t id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return 0;
  Entry& entry = found->second;
  if (entry.name == 0) entry.name = names_.intern(entry.text);
  return entry.name;
}

}  // namespace optally::trace
