#include "io/csv_quotes.hpp"

#include "io/text_file.hpp"

namespace warpline::io {
namespace {

constexpr size_t npos = std::string_view::npos;

// What one quote covers.
struct QuotedCell {
  enum class Form { within_bare_cell, quoted, closed_early, unclosed };
  Form form;
  size_t start, open, after_close, end;  // in order. Spaces lie between the first two and between the last two

  std::string_view written(std::string_view rows) const { return rows.substr(open, after_close - open); }
};
using Form = QuotedCell::Form;

size_t closing_quote(std::string_view rows, size_t open, Quotes quotes) {
  size_t at = rows.find('"', open + 1);
  if (quotes == Quotes::backslash) {
    // Each pair of backslashes stands for one.
    while (at != npos && (at - rows.find_last_not_of('\\', at - 1)) % 2 == 0) at = rows.find('"', at + 1);
  } else {
    while (at != npos && rows.substr(at, 2) == "\"\"") at = rows.find('"', at + 2);
  }
  return at;
}

QuotedCell quoted_cell(std::string_view rows, size_t at, CsvDialect dialect) {
  const auto pads = [=](char c) { return (c == ' ' || c == '\t') && c != dialect.delimiter; };
  const auto parts_cells = [=](char c) { return c == dialect.delimiter || is_line_end(c); };
  const auto lone = [=](Form form) { return QuotedCell{form, at, at, at + 1, at + 1}; };
  size_t start = at;
  while (start > 0 && pads(rows[start - 1])) --start;
  if (start > 0 && !parts_cells(rows[start - 1])) return lone(Form::within_bare_cell);

  const size_t close = closing_quote(rows, at, dialect.quotes);
  if (close == npos) return lone(Form::unclosed);
  size_t after_text = close + 1, end = close + 1;
  for (; end < rows.size() && !parts_cells(rows[end]); ++end) after_text = pads(rows[end]) ? after_text : end + 1;
  if (after_text == close + 1) return {Form::quoted, start, at, after_text, end};
  // Two stray quotes on different lines would otherwise swallow the rows between them.
  if (rows.substr(at, close - at).find_first_of("\r\n") != npos) return lone(Form::unclosed);
  return {Form::closed_early, start, at, after_text, end};
}

bool needs_tidying(const QuotedCell& cell, std::string_view rows, Quotes quotes) {
  if (cell.form != Form::quoted) return cell.form == Form::closed_early;
  return cell.start < cell.open || cell.after_close < cell.end ||
         (quotes == Quotes::backslash && cell.written(rows).find('\\') != npos);
}

void append_quoted(std::string_view value, bool has_escapes, std::string& out) {
  out += '"';
  for (size_t i = 0; i < value.size(); ++i) {
    const std::string_view pair = value.substr(i, 2);
    if (has_escapes && (pair == R"(\")" || pair == R"(\\)")) ++i;
    out.append(value[i] == '"' ? 2 : 1, value[i]);
  }
  out += '"';
}

void append_tidy(const QuotedCell& cell, std::string_view rows, Quotes quotes, std::string& out) {
  const std::string_view written = cell.written(rows);
  if (cell.form == Form::closed_early) return append_quoted(written, false, out);
  if (cell.form == Form::quoted && quotes == Quotes::backslash)
    return append_quoted(written.substr(1, written.size() - 2), true, out);
  out += written;
}

// Arrow would take CR CR LF for two line ends.
void append_bare(std::string_view bare, std::string& out) {
  for (size_t at = 0; (at = bare.find("\r\r\n")) != npos; bare.remove_prefix(at + 1)) out += bare.substr(0, at);
  out += bare;
}

size_t next_quote(std::string_view rows, size_t from, Quotes quotes) {
  return quotes == Quotes::none ? npos : rows.find('"', from);
}

}  // namespace

void QuoteFindings::add(const QuoteFindings& later) {
  if (unclosed == nullptr) unclosed = later.unclosed;
  if (closed_early == nullptr) closed_early = later.closed_early;
  needs_tidying |= later.needs_tidying;
}

RowExtent follow_quotes(std::string_view rows, size_t start, size_t end, CsvDialect dialect) {
  QuoteFindings found;
  for (size_t at = start;
       found.unclosed == nullptr && (at = next_quote(rows.substr(0, end), at, dialect.quotes)) != npos;) {
    const QuotedCell cell = quoted_cell(rows, at, dialect);
    found.add({cell.form == Form::unclosed ? &rows[at] : nullptr,
               cell.form == Form::closed_early ? &rows[at] : nullptr, needs_tidying(cell, rows, dialect.quotes)});
    at = cell.end;
    if (at > end) end = after_line(rows, at);
  }
  return {end, found};
}

std::string tidied(std::string_view rows, CsvDialect dialect) {
  std::string out;
  out.reserve(rows.size());
  size_t copied = 0;
  for (size_t at = 0; (at = next_quote(rows, copied, dialect.quotes)) != npos;) {
    const QuotedCell cell = quoted_cell(rows, at, dialect);
    append_bare(rows.substr(copied, cell.start - copied), out);
    append_tidy(cell, rows, dialect.quotes, out);
    copied = cell.end;
  }
  append_bare(rows.substr(copied), out);
  return out;
}

}  // namespace warpline::io
