#include "io/csv_repeats.hpp"

#include <array>

#include "base/parallel.hpp"
#include "io/text_file.hpp"

namespace warpline::io {
namespace {

size_t rarest_byte(std::string_view header, std::string_view sample) {
  std::array<int, 256> counts{};
  for (const char c : sample) ++counts.at(static_cast<uint8_t>(c));
  const auto count = [&](char c) { return counts.at(static_cast<uint8_t>(c)); };
  return static_cast<size_t>(std::ranges::min_element(header, {}, count) - header.begin());
}

}  // namespace

HeaderRepeats::HeaderRepeats(const Outline& outline, bool has_header)
    : dialect_(outline.guess.dialect),
      table_(outline.guess.rows.begin() + static_cast<int64_t>(outline.titles), outline.guess.rows.end()) {
  const CsvRow& header = table_[0];
  // A lone column's name may well be one of its values.
  if (!has_header || header.cells.size() == 1 || header.filled() == 0) return;
  header_ = header.source.substr(0, header.source.find_last_not_of("\r\n") + 1);
  rarest_ = rarest_byte(header_, outline.body.substr(0, 1 << 12));

  std::vector<std::string_view> firsts(outline.cut.blocks.size());
  for_each_block(firsts.size(), [&](size_t i) { firsts[i] = next_in(outline.cut.blocks[i]); });
  std::erase(firsts, "");
  if (firsts.empty()) return;
  first_ = firsts[0].begin();
  const auto is_repeat = [&](const CsvRow& row) { return !next_in(row.source).empty(); };
  table_.erase(std::remove_if(table_.begin() + 1, table_.end(), is_repeat), table_.end());
}

std::string HeaderRepeats::blanked(std::string_view rows) const {
  std::string out;
  for (std::string_view repeat; !(repeat = next_in(rows)).empty(); rows = {repeat.end(), rows.end()}) {
    out.append(rows.begin(), repeat.begin());
    std::ranges::copy_if(repeat, std::back_inserter(out), is_line_end);
  }
  return out += rows;
}

std::string_view HeaderRepeats::next_in(std::string_view rows) const {
  size_t row_start = 0;
  for (size_t at = rarest_; (at = rows.find(header_[rarest_], at)) != std::string_view::npos; ++at) {
    const size_t name = at - rarest_, end = name + header_.size();
    const size_t start = name - (rows.substr(0, name).ends_with(byte_order_mark) ? byte_order_mark.size() : 0);
    if (start < row_start || (start > 0 && !is_line_end(rows[start - 1]))) continue;
    if (!rows.substr(name).starts_with(header_) || (end < rows.size() && !is_line_end(rows[end]))) continue;
    // A line within a quoted cell starts no row.
    row_start = follow_quotes(rows, row_start, start, dialect_).end;
    if (row_start == start) return rows.substr(start, end - start);
  }
  return {};
}

}  // namespace warpline::io
