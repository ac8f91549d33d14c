#include "io/csv_spaces.hpp"

#include <ranges>

#include "base/parallel.hpp"
#include "io/spool.hpp"
#include "io/text_file.hpp"

namespace warpline::io {
namespace {

std::string separate_with_tabs(std::string_view lines) {
  std::string result;
  result.reserve(lines.size());
  bool is_line_start = true, is_comment = false, is_quoted = false, needs_tab = false;
  for (const char c : lines) {
    if (is_line_end(c)) {
      is_line_start = true;
      is_comment = is_quoted = needs_tab = false;
    } else if ((c == ' ' || c == '\t') && !is_quoted) {
      needs_tab = !is_line_start && !is_comment;
      continue;
    } else {
      is_comment |= std::exchange(is_line_start, false) && c == '#';
      is_quoted ^= c == '"';
      if (std::exchange(needs_tab, false)) result += '\t';
    }
    result += c;
  }
  return result;
}

std::vector<std::string> split_cells(const CsvRow& row) {
  const std::string line = separate_with_tabs(trimmed(row.source));
  std::vector<std::string> cells;
  for (const auto cell : std::views::split(line, '\t')) cells.emplace_back(cell.begin(), cell.end());
  return cells;
}

}  // namespace

bool is_space_separated(const Outline& outline, const TextOptions& options) {
  if (options.delimiter != ' ' && (options.delimiter != 0 || outline.guess.width > 1)) return false;
  const auto is_number = [&](const std::string& cell) {
    return is_missing_mark(cell) || std::ranges::count(options.nulls, cell) > 0 ||
           parse_float<double>(cell, options.spelling, true);
  };
  std::vector<CsvRow> rows = outline.guess.rows;
  std::erase_if(rows, std::mem_fn(&CsvRow::starts_with_hash));
  if (rows.empty()) return false;
  const std::vector<std::string> first = split_cells(rows[0]);
  const size_t width = split_cells(rows.back()).size();
  const bool has_names = options.header && !std::ranges::all_of(first, is_number);
  const int row_name_count = has_names && first[0].starts_with('"') && first.size() + 1 == width ? 1 : 0;
  const auto body = std::span(rows).subspan(has_names ? 1 : 0);
  const auto is_row_of_numbers = [&](const CsvRow& row) {
    const std::vector<std::string> cells = split_cells(row);
    return cells.size() == width && std::all_of(cells.begin() + row_name_count, cells.end(), is_number);
  };
  if (width < 2 || body.empty() || first.size() + row_name_count != width ||
      !std::ranges::all_of(body, is_row_of_numbers))
    return false;

  const auto is_one_number = [&](const CsvRow& row) {
    return parse_float<double>(trimmed(row.source), {options.spelling.decimal, true}, true).has_value();
  };
  if (options.delimiter == ' ' || !std::ranges::all_of(body, is_one_number)) return true;
  if (options.spelling.groups_thousands) return false;
  throw Error("the spaces in '", trimmed(body[0].source),
              "' may separate cells or group thousands; give the input `delimiter: \" \"` or `decimal`");
}

Bytes replace_spaces_with_tabs(std::string_view whole, const TextOptions& options) {
  Spool spool(std::ssize(whole), options.most_held_bytes);
  std::string_view rest = after_first_lines(whole, 0);
  constexpr size_t blocks_in_flight = 64;
  for_each_dealt(blocks_in_flight, [&]() -> Prepare {
    if (rest.empty()) return {};
    const std::string_view block = rest.substr(0, after_line(rest, text_block_bytes));
    rest.remove_prefix(block.size());
    return [&spool, block]() -> Commit {
      return [&spool, lines = separate_with_tabs(block)] { spool.append(lines); };
    };
  });
  return spool.finish();
}

}  // namespace warpline::io
