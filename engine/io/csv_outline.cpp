#include "io/csv_outline.hpp"

#include "io/text_file.hpp"

namespace warpline::io {
namespace {

Outline outline_as(std::string_view whole, const TextOptions& options, CsvDialect usual) {
  const std::string_view rest = after_first_lines(whole, options.skip_rows.value_or(0));
  require_utf8(whole, rest.substr(0, after_line(rest, 1 << 12)));
  CsvGuess guess = guess_delimiter(rest, usual, options);
  if (guess.rows.empty()) throw Error(options.header ? "it is empty, without even a header" : "it is empty");
  const size_t titles = options.header && !options.skip_rows ? count_titles(guess) : 0;
  if (options.header && has_row_names(std::span(guess.rows).subspan(titles), guess.dialect.delimiter))
    guess.rows[titles].cells.emplace(guess.rows[titles].cells.begin());
  const std::string_view first = guess.rows[titles].source;
  require_utf8(whole, first);

  std::string_view body(options.header ? first.end() : first.begin(), rest.end());
  body = body.substr(0, body.find_last_not_of(" \r\n\x1A") + 1);
  CsvBlocks cut = cut_csv(whole, body, guess.dialect);
  QuoteFindings quotes = cut_csv(whole, first, guess.dialect).quotes;
  quotes.add(cut.quotes);
  return {std::move(guess), titles, body, std::move(cut), quotes};
}

}  // namespace

Outline find_outline(std::string_view whole, const TextOptions& options, char usual_delimiter) {
  Outline outline = outline_as(whole, options, {usual_delimiter, options.quotes.value_or(Quotes::doubled)});
  // Spark, among others, writes a quote as \".
  if (!options.quotes && !outline.quotes.is_regular() && whole.find(R"(\")") != std::string_view::npos) {
    Outline escaped = outline_as(whole, options, {usual_delimiter, Quotes::backslash});
    if (escaped.quotes.is_regular()) return escaped;
  }
  if (outline.quotes.unclosed != nullptr) {
    throw Error(line_at(whole, outline.quotes.unclosed),
                " opens a quote that is not closed; if no cell is quoted, give the input `quotes: none`");
  }
  return outline;
}

}  // namespace warpline::io
