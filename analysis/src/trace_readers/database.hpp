#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <sqlite3.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

/// The cells of a row, in the order in which they were asked for.
struct database_row {
  sqlite3_stmt* statement = nullptr;

  [[nodiscard]] std::int64_t operator[](int column) const { return sqlite3_column_int64(statement, column); }

  [[nodiscard]] std::optional<std::int64_t> number(int column) const {
    return sqlite3_column_type(statement, column) == SQLITE_NULL ? std::nullopt
                                                                 : std::optional((*this)[column]);
  }

  [[nodiscard]] std::string_view text(int column) const {
    const unsigned char* text = sqlite3_column_text(statement, column);
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }
};

/// An SQLite database, only for reading. Its functions throw `value_error`.
class database {
public:
  /// Opens it as immutable, so that it leaves no files beside it and may lie in a folder that cannot be
  /// written.
  explicit database(const std::string& path) {
    std::string uri = "file://";
    for (const char byte : std::filesystem::absolute(path).string())
      uri += byte == '/' ? "/" : fmt::format("%{:02x}", static_cast<unsigned char>(byte));
    open(uri + "?immutable=1", SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    check_whole(std::filesystem::file_size(path));
  }

  /// The bytes must outlive it.
  explicit database(std::span<char> bytes) {
    constexpr std::size_t journal_modes = 18;  // A database in memory has no write-ahead log.
    if (bytes.size() > journal_modes + 1) bytes[journal_modes] = bytes[journal_modes + 1] = 1;
    open(":memory:", SQLITE_OPEN_READWRITE);
    check(sqlite3_deserialize(handle_.get(), "main", reinterpret_cast<unsigned char*>(bytes.data()),
                              std::ssize(bytes), std::ssize(bytes), SQLITE_DESERIALIZE_READONLY));
    check_whole(bytes.size());
  }

  [[nodiscard]] bool has(std::string_view table, std::string_view column) const {
    bool is_there = false;
    query(fmt::format("PRAGMA table_info({})", table),
          [&](database_row row) { is_there |= row.text(1) == column; });
    return is_there;
  }

  /// A table that is missing has no rows, and a column that is missing is null.
  void for_each_row(std::string_view table, std::initializer_list<std::string_view> columns,
                    const std::function<void(database_row)>& visit) const {
    std::vector<std::string> selected;
    selected.reserve(columns.size());
    for (const std::string_view column : columns)
      selected.push_back(has(table, column) ? fmt::format("[{}]", column) : "NULL");
    if (std::ranges::count(selected, "NULL") < std::ssize(selected))
      query(fmt::format("SELECT {} FROM {}", fmt::join(selected, ","), table), visit);
  }

private:
  void open(const std::string& name, int flags) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    check(status);
    // A view is a program, which might never end.
    check(sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr));
    check(sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr));
  }

  /// SQLite notes missing pages, but fills up the last one with zeros.
  void check_whole(std::uint64_t size) const {
    // A database in memory gives the default size until its header has been read.
    query("PRAGMA schema_version", [](database_row /*row*/) {});
    query("PRAGMA page_size", [&](database_row row) {
      if (size % static_cast<std::uint64_t>(std::max<std::int64_t>(row[0], 1)) != 0)
        throw value_error("the database is cut short; was it copied whole?");
    });
  }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    const char* state =
        status == SQLITE_CORRUPT || status == SQLITE_NOTADB ? "is damaged or cut short" : "cannot be read";
    throw value_error(fmt::format("the database {}: {}", state, printable(sqlite3_errmsg(handle_.get()))));
  }

  void query(const std::string& sql, const std::function<void(database_row)>& visit) const {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
    int status = sqlite3_step(prepared);
    for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) visit({prepared});
    check(status);
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace dovetail::detail
