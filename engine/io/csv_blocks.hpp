// Cuts CSV into blocks of whole rows, though a quoted cell may hold line ends.
#pragma once

#include "io/csv_quotes.hpp"

namespace warpline::io {

struct CsvBlocks {
  std::vector<std::string_view> blocks;
  QuoteFindings quotes;
};

// `rows` lie within `whole`, whose line an error names. Stops at a quote that is not closed.
CsvBlocks cut_csv(std::string_view whole, std::string_view rows, CsvDialect dialect);

// Copies `whole` up to the end of its `blocks`, with each of them tidied, and points them into the copy.
Bytes tidy_blocks(std::string_view whole, std::vector<std::string_view>& blocks,
                  const std::function<std::string(std::string_view)>& tidy, int64_t most_held_bytes);

}  // namespace warpline::io
