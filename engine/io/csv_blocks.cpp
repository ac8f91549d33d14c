#include "io/csv_blocks.hpp"

#include "base/parallel.hpp"
#include "io/spool.hpp"
#include "io/text_file.hpp"

namespace warpline::io {
namespace {

void require_size(size_t bytes, std::string_view whole, const char* block) {
  if (bytes > most_row_bytes)
    throw Error("a row after ", line_at(whole, block), " passes the limit of ", most_row_bytes, " bytes");
}

}  // namespace

// Threads guess that no cut falls within quotes. A block after one that does is followed again.
CsvBlocks cut_csv(std::string_view whole, std::string_view rows, CsvDialect dialect) {
  std::vector<size_t> cuts{0};
  while (cuts.back() < rows.size()) cuts.push_back(after_line(rows, cuts.back() + text_block_bytes));
  std::vector<RowExtent> guesses(cuts.size() - 1);
  for_each_block(guesses.size(), [&](size_t i) {
    // A wrong guess takes text for quotes, and must not follow it through the whole file.
    guesses[i] = follow_quotes(rows.substr(0, cuts[i + 1]), cuts[i], cuts[i + 1], dialect);
  });

  CsvBlocks result;
  for (size_t i = 0, start = 0; i < guesses.size(); ++i) {
    if (start >= cuts[i + 1]) continue;
    const bool is_right = start == cuts[i] && guesses[i].quotes.unclosed == nullptr;
    const RowExtent extent = is_right ? guesses[i] : follow_quotes(rows, start, cuts[i + 1], dialect);
    result.quotes.add(extent.quotes);
    if (extent.quotes.unclosed != nullptr) break;
    require_size(extent.end - start, whole, rows.begin() + start);
    result.blocks.push_back(rows.substr(start, extent.end - start));
    start = extent.end;
  }
  return result;
}

Bytes tidy_blocks(std::string_view whole, std::vector<std::string_view>& blocks,
                  const std::function<std::string(std::string_view)>& tidy, int64_t most_held_bytes) {
  Spool spool(std::ssize(whole), most_held_bytes);
  const std::string_view above(whole.begin(), blocks[0].begin());
  spool.append(above);
  std::vector<size_t> cuts{above.size()};
  constexpr size_t blocks_at_once = 64;
  for_each_in_order(blocks.size(), blocks_at_once, [&](size_t i) -> Commit {
    return [&, i, rows = tidy(blocks[i])] {
      require_size(rows.size(), whole, blocks[i].begin());
      spool.append(rows);
      cuts.push_back(cuts.back() + rows.size());
    };
  });
  Bytes copy = spool.finish();
  for (size_t i = 0; i < blocks.size(); ++i)
    blocks[i] = std::string_view(*copy).substr(cuts[i], cuts[i + 1] - cuts[i]);
  return copy;
}

}  // namespace warpline::io
