#include "io/csv_guess.hpp"

#include <arrow/csv/parser.h>

#include <map>
#include <ranges>

#include "base/words.hpp"
#include "io/near_values.hpp"
#include "io/text_file.hpp"

namespace warpline::io {
namespace {

constexpr size_t npos = std::string_view::npos;

// The first rows that are not blank and do not start with `comment`.
std::vector<CsvRow> sample_rows(std::string_view rest, CsvDialect dialect, std::string_view comment) {
  constexpr size_t most_rows = 100;
  constexpr size_t enough_bytes = size_t{1} << 18;
  const char* start = rest.begin();
  std::vector<CsvRow> rows;
  // Lines that start with # may be comments, and so do not count.
  for (size_t row_count = 0;
       !rest.empty() && row_count < most_rows && (rows.size() < 3 || rest.begin() < start + enough_bytes);) {
    const size_t line = after_line(rest, 0);
    if (rest.substr(0, line).find_first_not_of(" \r\n") == npos ||
        (!comment.empty() && rest.starts_with(comment))) {
      rest.remove_prefix(line);
      continue;
    }
    arrow::csv::BlockParser parser(csv_parsing(dialect), -1, -1, 1);
    uint32_t used = 0;
    const RowExtent extent = follow_quotes(rest.substr(0, line + text_block_bytes), 0, line, dialect);
    const std::string_view source = rest.substr(0, extent.end);
    check(parser.ParseFinal(tidied(source, dialect), &used));
    if (parser.num_rows() == 0) break;
    CsvRow& row = rows.emplace_back(CsvRow{source, {}});
    check(parser.VisitLastRow([&](const uint8_t* data, uint32_t size, bool quoted) {
      row.cells.emplace_back(cell_content(data, size, quoted));
      return arrow::Status::OK();
    }));
    rest.remove_prefix(source.size());
    row_count += row.starts_with_hash() ? 0 : 1;
  }
  return rows;
}

Evidence evidence_in(std::span<const CsvRow> rows, size_t column) {
  Evidence evidence;
  for (const CsvRow& row : rows)
    evidence.see(column < row.cells.size() ? row.cells[column] : std::string_view(), {});
  return evidence;
}

// Whether most of the column could be years.
bool has_years(std::span<const CsvRow> rows, size_t column) {
  const auto could_be_year = [&](const CsvRow& row) {
    const std::optional<Int128> value =
        column < row.cells.size() ? parse_integer(row.cells[column], {}) : std::nullopt;
    return value && *value >= 1000 && *value < 2100;
  };
  return std::ranges::count_if(rows, could_be_year) * 2 > std::ssize(rows);
}

}  // namespace

arrow::csv::ParseOptions csv_parsing(CsvDialect dialect) {
  arrow::csv::ParseOptions parsing = arrow::csv::ParseOptions::Defaults();
  parsing.delimiter = dialect.delimiter;
  parsing.quoting = dialect.quotes != Quotes::none;
  parsing.newlines_in_values = true;
  return parsing;
}

size_t CsvRow::numbers() const {
  return static_cast<size_t>(std::ranges::count_if(cells, [](const std::string& cell) {
    Evidence evidence;
    evidence.see(cell, {});
    return evidence.is_number() && cell.find_first_of("0123456789") != npos;
  }));
}

CsvGuess::CsvGuess(std::string_view rest, CsvDialect candidate, std::string_view comment)
    : dialect(candidate), rows(sample_rows(rest, candidate, comment)) {
  const bool has_other_rows = !std::ranges::all_of(rows, &CsvRow::starts_with_hash);
  std::map<size_t, size_t> counts;
  for (const CsvRow& row : rows) counts[row.cells.size()] += has_other_rows && row.starts_with_hash() ? 0 : 1;
  for (const auto& [cells, count] : counts) {
    if (count >= agreeing) std::tie(width, agreeing) = std::pair(cells, count);
  }
  std::erase_if(rows, [&](const CsvRow& row) { return row.starts_with_hash() && row.cells.size() != width; });
  agreeing =
      static_cast<size_t>(std::ranges::count(rows, width, [](const CsvRow& row) { return row.cells.size(); }));
}

bool has_values(std::span<const CsvRow> rows, size_t column) {
  const Evidence evidence = evidence_in(rows, column);
  return !evidence.is_empty() && !evidence.is_settled_text();
}

bool has_row_names(std::span<const CsvRow> rows, char delimiter) {
  const size_t name_count = rows[0].cells.size();
  const std::span<const CsvRow> body = rows.subspan(1);
  const auto is_true_of_all = [&](const auto& predicate) { return std::ranges::all_of(body, predicate); };
  if (!is_true_of_all([&](const CsvRow& row) { return row.cells.size() == name_count + 1; })) return false;
  // The extra cell may instead come from a trailing delimiter, a title above text, or an unquoted comma.
  if (is_true_of_all([](const CsvRow& row) { return row.cells.back().empty(); })) return false;
  if (rows[0].source.starts_with('"')) return true;
  const auto is_integer = [](std::string_view cell) { return cell.find_first_not_of("-0123456789") == npos; };
  const auto may_hold_comma = [&](const CsvRow& row) {
    return row.source.find(", ") != npos ||
           std::ranges::adjacent_find(row.cells, std::logical_and(), is_integer) != row.cells.end();
  };
  if (delimiter != ',') return has_values(body, name_count);
  const auto is_typed = [&](size_t column) { return has_values(body, column); };
  return std::ranges::all_of(std::views::iota(size_t{1}, name_count + 1), is_typed) &&
         !is_true_of_all(may_hold_comma);
}

CsvGuess guess_delimiter(std::string_view rest, CsvDialect usual, const TextOptions& options) {
  if (options.delimiter != 0) return {rest, {options.delimiter, usual.quotes}, options.comment};
  CsvGuess best(rest, usual, options.comment);
  // On a tie the comma loses, since it also turns up in numbers and in prose, unless tabs only pad it.
  const auto wins_ties = [](const CsvGuess& guess) {
    const auto pads_comma = [&](const CsvRow& row) {
      return row.cells.size() != guess.width || row.cells[0].ends_with(',');
    };
    return guess.dialect.delimiter != '\t' || !std::ranges::all_of(guess.rows, pads_comma);
  };
  for (const char candidate : {',', '|', ';', '\t'}) {
    if (candidate == usual.delimiter) continue;
    CsvGuess guess(rest, {candidate, usual.quotes}, options.comment);
    const bool wins_tie = best.dialect.delimiter == ',' && guess.share() == best.share() && wins_ties(guess);
    if (guess.share() > best.share() || (guess.share() > 0 && wins_tie)) best = std::move(guess);
  }
  return best;
}

bool heads_values(std::span<const CsvRow> rows) {
  const size_t names = rows[0].cells.size() - (rows[0].cells.back().empty() ? 1 : 0);
  const auto columns = std::views::iota(size_t{0}, names);
  const auto is_word = [&](size_t column) { return evidence_in(rows.first(1), column).is_settled_text(); };
  return std::ranges::all_of(columns, is_word) &&
         std::ranges::any_of(columns, [&](size_t column) { return has_values(rows.subspan(1), column); });
}

bool has_only_words(std::span<const CsvRow> rows) {
  return std::ranges::none_of(std::views::iota(size_t{0}, rows[0].cells.size()),
                              [&](size_t column) { return has_values(rows.subspan(1), column); });
}

bool is_like_data(std::span<const CsvRow> rows) {
  if (rows.size() == 1)
    return rows[0].numbers() > static_cast<size_t>(std::ranges::count_if(rows[0].cells, is_year));
  bool has_value = false;
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    if (!has_values(rows.subspan(1), column)) continue;
    if (evidence_in(rows, column).is_settled_text()) return false;
    const std::string& cell = rows[0].cells[column];
    const bool is_label = is_year(cell) && !has_years(rows.subspan(1), column);
    has_value |= !is_label && (std::ranges::any_of(cell, is_digit) || parse_bool(cell));
  }
  return has_value;
}

size_t count_titles(const CsvGuess& guess) {
  const size_t width = guess.width;
  const auto may_be_title = [&](const CsvRow& row) {
    if (row.filled() == 0 || row.starts_with_hash()) return row.cells.size() != width || row.filled() <= 1;
    if (row.cells.size() == width)
      return row.cells.back().empty() && row.filled() <= std::max<size_t>(1, width / 2);
    return row.filled() == 1 || row.cells.size() < width;
  };
  const auto header = std::ranges::find_if_not(guess.rows, may_be_title);
  if (width == 1 || header == guess.rows.end() || header->cells.size() != width) return 0;
  const bool all_empty =
      std::all_of(guess.rows.begin(), header, [](const CsvRow& row) { return row.filled() == 0; });
  const bool could_be_header = guess.rows[0].cells.size() == width;
  // R writes no name for a first column of row names.
  const bool could_lack_a_name = std::any_of(guess.rows.begin(), header, [&](const CsvRow& row) {
    return row.cells.size() + 1 == width && row.filled() > 1;
  });
  const bool convincing = could_lack_a_name ? heads_values({header, guess.rows.end()})
                          : could_be_header ? header->numbers() == 0 && header->filled() + 1 >= width
                                            : header->numbers() < header->filled();
  return all_empty || convincing ? static_cast<size_t>(header - guess.rows.begin()) : 0;
}

}  // namespace warpline::io
