// Converts Arrow decimals to text and floats. Arrow's own conversions write 0E-8, and round twice.
#pragma once

#include "io/arrow.hpp"
#include "warpline/type.hpp"

namespace warpline::io {

// Appends the valid value at `row` without an exponent.
void append_decimal(std::string& out, const arrow::Array& decimals, int64_t row);

// Returns the nearest value of `kind`, float32 or float64, for each decimal. One out of range gives infinity.
ArrayPtr convert_decimals_to_floats(const arrow::Array& decimals, Kind kind);

}  // namespace warpline::io
