// A CSV file's parts, by their shapes alone.
#pragma once

#include "io/csv_blocks.hpp"
#include "io/csv_guess.hpp"

namespace warpline::io {

struct Outline {
  CsvGuess guess;
  size_t titles;
  std::string_view body;
  CsvBlocks cut;         // of the body
  QuoteFindings quotes;  // of the header too
};

// Throws if the file is empty, or a quote is not closed.
Outline find_outline(std::string_view whole, const TextOptions& options, char usual_delimiter);

}  // namespace warpline::io
