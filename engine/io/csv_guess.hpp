// Tells a CSV file's delimiter and title lines from its first rows.
#pragma once

#include <arrow/csv/options.h>

#include <algorithm>
#include <span>

#include "io/csv_quotes.hpp"
#include "warpline/names.hpp"

namespace warpline::io {

arrow::csv::ParseOptions csv_parsing(CsvDialect dialect);

// A cell without the spaces around it. Inside quotes they are part of it.
inline std::string_view cell_content(const uint8_t* data, uint32_t size, bool quoted) {
  const std::string_view raw(reinterpret_cast<const char*>(data), size);
  if (quoted || (size > 0 && data[0] > ' ' && data[size - 1] > ' ')) [[likely]]
    return raw;
  return trimmed(raw);
}

struct CsvRow {
  std::string_view source;
  std::vector<std::string> cells;

  size_t filled() const { return cells.size() - static_cast<size_t>(std::ranges::count(cells, "")); }
  size_t numbers() const;
  bool starts_with_hash() const { return source.starts_with('#'); }
};

// The first rows, as one delimiter splits them, without comments.
struct CsvGuess {
  CsvDialect dialect;
  std::vector<CsvRow> rows;
  size_t width = 1;     // the commonest
  size_t agreeing = 0;  // rows of that width

  CsvGuess(std::string_view rest, CsvDialect candidate, std::string_view comment);

  double share() const { return width > 1 ? static_cast<double>(agreeing) / static_cast<double>(rows.size()) : 0; }
};

// Uses the `delimiter` of the options, if they have one.
CsvGuess guess_delimiter(std::string_view rest, CsvDialect usual, const TextOptions& options);

// Whether the column has only numbers, times or bools, and at least one.
bool has_values(std::span<const CsvRow> rows, size_t column);

// Whether the header lacks a name for a first column of row names, as R's write.table() leaves it out.
bool has_row_names(std::span<const CsvRow> rows, char delimiter);

// Whether the first row has only words, one of them above a column of numbers, times or bools, as a header does.
bool heads_values(std::span<const CsvRow> rows);

// Whether no column below the first row has numbers, times or bools.
bool has_only_words(std::span<const CsvRow> rows);

// Whether the first row fits every column of numbers, times or bools, and has such a value. A year fits only years.
bool is_like_data(std::span<const CsvRow> rows);

// Rows count as titles only if a convincing header follows them.
size_t count_titles(const CsvGuess& guess);

}  // namespace warpline::io
