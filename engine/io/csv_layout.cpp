#include "io/csv_layout.hpp"

#include <spdlog/spdlog.h>

#include "base/words.hpp"
#include "io/csv_outline.hpp"
#include "io/csv_repeats.hpp"
#include "io/csv_spaces.hpp"
#include "io/text_file.hpp"

namespace warpline::io {
namespace {

// The marker has one cell more than the table, and so is a comment by the rule for lines that start with #.
Bytes mark_comments(std::string_view whole, const TextOptions& options, char usual_delimiter) {
  const CsvGuess guess = guess_delimiter(after_first_lines(whole, options.skip_rows.value_or(0)),
                                         {usual_delimiter, options.quotes.value_or(Quotes::doubled)}, options);
  return replace_comments(
      whole, options, "#" + std::string(guess.width, guess.dialect.delimiter),
      [&](std::string_view rest) { return follow_quotes(rest, 0, after_line(rest, 0), guess.dialect).end; });
}

// A first row of data would be lost as the header.
void reject_data_as_header(std::span<const CsvRow> table, std::string_view whole) {
  const CsvRow& first = table[0];
  const bool is_all_numbers = first.numbers() > 0 && first.numbers() == first.filled();
  if (!is_all_numbers && !is_like_data(table)) return;
  throw Error(line_at(whole, first.source.begin()), is_all_numbers ? " holds only numbers" : " looks like data",
              ", so it may not be a header; give the input `header: false` (and `names`) or `header: true`");
}

// Without typed columns, nothing tells a title from the header of one column whose values hold a delimiter.
void reject_title_above_text(const Outline& outline, std::string_view whole) {
  const auto sample = std::span(outline.guess.rows);
  const auto titles = sample.first(outline.titles);
  const auto title = std::ranges::find_if(titles, [](const CsvRow& row) {
    return row.filled() > 0 && !row.starts_with_hash() && !row.source.starts_with("sep=");
  });
  if (title == titles.end() || !has_only_words(sample.subspan(outline.titles))) return;
  throw Error(line_at(whole, title->source.begin()),
              " may be a title or the header; give the input `skip_rows`, or for a single column a `delimiter` "
              "that no value holds");
}

// A sum would count every value twice.
void reject_row_of_totals(const Outline& outline, std::span<const CsvRow> table, std::string_view whole) {
  const std::string_view last = outline.body.substr(outline.body.find_last_of("\r\n") + 1);
  const std::string ends = text('"', ':', outline.guess.dialect.delimiter);
  const std::string_view filled = last.substr(std::min(last.find_first_not_of(ends + ' '), last.size()));
  const std::string label = lowered(trimmed(filled.substr(0, filled.find_first_of(ends))));
  const bool is_total = label == "total" || label == "totals" || label == "grand total" || label == "sum";
  if (!is_total || last.size() == outline.body.size() || has_only_words(table)) return;
  throw Error(
      line_at(whole, last.begin()),
      " looks like a row of totals; give the input `skip_footer: 1`, or `skip_footer: 0` to read it as data");
}

// A first row of strings above typed columns may be units, or the real header.
void mark_second_header(std::vector<CsvRow> body, const TextOptions& options, CsvLayout& layout) {
  for (CsvRow& row : body) {
    for (const std::string& marker : options.nulls) std::ranges::replace(row.cells, marker, "");
  }
  if (body.empty() || body[0].cells.size() != layout.names.size() || !heads_values(body)) return;
  for (size_t column = 0; column < layout.names.size(); ++column) {
    const std::string cell = printable(body[0].cells[column]);
    // A code such as 007 is text on purpose.
    if (std::ranges::all_of(cell, is_digit) || !has_values(std::span(body).subspan(1), column)) continue;
    layout.ambiguities[column] = {
        TypeAmbiguity::Cause::needs_type,
        text("'", cell, "' may be a header or a unit; see the input's `skip_rows`, `nulls` and `types`"), cell};
  }
}

}  // namespace

CsvLayout find_csv_layout(Bytes bytes, TextOptions options, char usual_delimiter) {
  if (!options.comment.empty()) bytes = mark_comments(std::string_view(*bytes), options, usual_delimiter);
  options.comment.clear();
  Outline outline = find_outline(std::string_view(*bytes), options, usual_delimiter);
  if (is_space_separated(outline, options)) {
    bytes = replace_spaces_with_tabs(std::string_view(*bytes), options);
    options.delimiter = '\t';
    outline = find_outline(std::string_view(*bytes), options, usual_delimiter);
  }
  const std::string_view whole(*bytes);
  const HeaderRepeats repeats(outline, options.header);
  const bool skips_repeats = repeats.are_certain();
  const std::span<const CsvRow> table = repeats.table();
  const CsvRow& first = table[0];
  const bool assumes_header = options.header && !options.header_is_certain;
  if (assumes_header) reject_data_as_header(table, whole);
  if (assumes_header && repeats.first() != nullptr && !skips_repeats) {
    throw Error(
        line_at(whole, repeats.first()),
        " repeats the header; give the input `header: true` to read it as a row, which a `filter` can drop");
  }
  reject_title_above_text(outline, whole);
  if (!options.skip_footer) reject_row_of_totals(outline, table, whole);
  if (outline.titles > 0)
    spdlog::info("taking '{}' for a title, and {} for the header; `skip_rows` and `delimiter` change that",
                 printable(trimmed(outline.guess.rows[0].source)), line_at(whole, first.source.begin()));

  CsvLayout layout{std::move(bytes), csv_parsing(outline.guess.dialect), first.cells, false, outline.cut.blocks};
  layout.ambiguities.resize(layout.names.size());
  if (assumes_header && !options.skip_rows) mark_second_header({table.begin() + 1, table.end()}, options, layout);
  layout.header_ends_with_delimiter = options.header && first.cells.size() > 1 && first.cells.back().empty();
  for (size_t i = 0; i < layout.names.size(); ++i) {
    layout.names[i] = options.header ? trimmed(layout.names[i]) : "";
    if (layout.names[i].empty()) layout.names[i] = text("c", i);
  }
  // In one column a blank line is a null.
  layout.parsing.ignore_empty_lines = layout.names.size() > 1;
  const bool seems_double_spaced = !layout.parsing.ignore_empty_lines && first.source.ends_with("\r\r\n");
  const auto tidy = [&](std::string_view rows) {
    return tidied(skips_repeats ? repeats.blanked(rows) : rows, outline.guess.dialect);
  };
  if (!layout.blocks.empty() && (outline.cut.quotes.needs_tidying || seems_double_spaced || skips_repeats))
    layout.bytes = tidy_blocks(whole, layout.blocks, tidy, options.most_held_bytes);
  return layout;
}

}  // namespace warpline::io
