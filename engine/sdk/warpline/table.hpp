// Named columns of equal length, and their passage across the C boundary.
#pragma once

#include <algorithm>
#include <vector>

#include "warpline/column.hpp"

namespace warpline {

struct Table {
  int64_t rows = 0;
  std::vector<std::string> names;
  std::vector<Column> columns;

  Table() = default;
  explicit Table(int64_t row_count) : rows(row_count) {}
  Table(std::string name, Column column) : rows(column.rows) { add(std::move(name), std::move(column)); }
  explicit Table(const wl_table& raw) : rows(raw.rows) {
    for (int64_t i = 0; i < raw.count; ++i) add(raw.names[i], Column(raw.columns[i]));
  }

  size_t width() const { return columns.size(); }
  size_t find(std::string_view name) const {
    return static_cast<size_t>(std::find(names.begin(), names.end(), name) - names.begin());
  }
  bool has(std::string_view name) const { return find(name) < width(); }

  const Column& operator[](std::string_view name) const {
    if (!has(name)) throw Error("the table has no column '", name, "'");
    return columns[find(name)];
  }

  void add(std::string name, Column column) {
    names.push_back(std::move(name));
    columns.push_back(std::move(column));
  }

  // Replaces the column of that name in place, or adds one at the end.
  void set(const std::string& name, Column column) {
    if (const size_t index = find(name); index < width()) {
      columns[index] = std::move(column);
    } else {
      add(name, std::move(column));
    }
  }

  Table with(const std::string& name, Column column) const {
    Table result = *this;
    result.set(name, std::move(column));
    return result;
  }

  Table with(const Table& other) const {
    Table result = *this;
    for (size_t i = 0; i < other.width(); ++i) result.set(other.names[i], other.columns[i]);
    return result;
  }

  Table only(const std::vector<std::string>& wanted) const {
    Table result(rows);
    for (const std::string& name : wanted) result.add(name, (*this)[name]);
    return result;
  }
};

namespace detail {

// A table in its C form. The Table must outlive it.
class LentTable {
 public:
  explicit LentTable(const Table& table) {
    for (const std::string& name : table.names) names_.push_back(name.c_str());
    for (const Column& column : table.columns) columns_.push_back(column.raw());
    raw_ = {table.rows, static_cast<int64_t>(table.width()), names_.data(), columns_.data()};
  }
  LentTable(LentTable&&) = default;

  const wl_table* get() const { return &raw_; }

 private:
  std::vector<const char*> names_;
  std::vector<wl_column> columns_;
  wl_table raw_{};
};

struct LentTables {
  std::vector<LentTable> owners;
  std::vector<wl_table> raw;

  explicit LentTables(const std::vector<Table>& tables) {
    for (const Table& table : tables) raw.push_back(*owners.emplace_back(table).get());
  }
};

inline std::vector<Table> received(const wl_table* tables, int64_t count) {
  return std::vector<Table>(tables, tables + count);
}

struct TableSink : wl_table_sink {
  Table table;

  TableSink() : wl_table_sink{receive} {}
  static void receive(wl_table_sink* self, const wl_table* raw) noexcept {
    static_cast<TableSink*>(self)->table = Table(*raw);
  }
};

struct TextSink : wl_text_sink {
  std::string value;

  TextSink() : wl_text_sink{receive} {}
  static void receive(wl_text_sink* self, wl_text raw) noexcept {
    static_cast<TextSink*>(self)->value.assign(raw.data, raw.size);
  }
};

inline void send(wl_table_sink* sink, const Table& table) { sink->put(sink, LentTable(table).get()); }
inline void send(wl_text_sink* sink, std::string_view value) { sink->put(sink, {value.data(), value.size()}); }

}  // namespace detail
}  // namespace warpline
