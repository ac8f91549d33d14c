// Where a quoted CSV cell starts and ends. Arrow knows only quotes that touch their delimiters, doubled within.
#pragma once

#include "io/reader.hpp"

namespace warpline::io {

struct CsvDialect {
  char delimiter;
  Quotes quotes;
};

struct QuoteFindings {
  const char* unclosed = nullptr;
  const char* closed_early = nullptr;  // the first that starts a cell and does not reach its end
  bool needs_tidying = false;

  bool is_regular() const { return unclosed == nullptr && closed_early == nullptr; }
  void add(const QuoteFindings& later);
};

struct RowExtent {
  size_t end = 0;
  QuoteFindings quotes{};
};

// Of the rows that start at `start` and reach the line end `end`, or pass it within quotes.
RowExtent follow_quotes(std::string_view rows, size_t start, size_t end, CsvDialect dialect);

// The same cells on the same lines, written as Arrow reads them. A cell whose quote closes early keeps its quotes.
std::string tidied(std::string_view rows, CsvDialect dialect);

}  // namespace warpline::io
