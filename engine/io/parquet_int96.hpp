// Chooses the unit of a Parquet file's INT96 timestamps. They span more than int64 nanoseconds do.
#pragma once

#include <parquet/file_reader.h>

#include <set>

#include "io/arrow.hpp"

namespace warpline::io {

struct Int96Unit {
  arrow::TimeUnit::type unit = arrow::TimeUnit::MICRO;
  std::set<int> overflowing_leaves{};  // with times beyond the range of `unit`
};

// Microseconds, unless a value has finer digits. Scans the INT96 columns, which have no statistics.
Int96Unit choose_int96_unit(parquet::ParquetFileReader& file);

}  // namespace warpline::io
