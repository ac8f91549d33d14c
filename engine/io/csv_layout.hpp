// Parts a CSV file into its header and blocks of rows, however people saved it.
#pragma once

#include <arrow/csv/options.h>

#include "io/reader.hpp"

namespace warpline::io {

struct CsvLayout {
  Bytes bytes;  // the file's, or a tidied copy
  arrow::csv::ParseOptions parsing;
  std::vector<std::string> names;
  bool header_ends_with_delimiter = false;
  std::vector<std::string_view> blocks;                     // of whole rows
  std::vector<std::optional<TypeAmbiguity>> ambiguities{};  // of each column
};

CsvLayout find_csv_layout(Bytes bytes, TextOptions options, char usual_delimiter);

}  // namespace warpline::io
