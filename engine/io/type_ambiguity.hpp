// Why a column has no single right type. It is an error only if the job uses the column.
#pragma once

#include <cstdint>
#include <string>

namespace warpline::io {

struct TypeAmbiguity {
  enum class Cause : uint8_t {
    // The column is copied as text, but no step may read it.
    mixed_cells,   // any type in `types` settles it
    decimal_mark,  // `decimal` settles it, or text in `types`
    date_order,    // `date_format` settles it, or text in `types`, or another file of the dataset
    // The column cannot be read.
    needs_type,  // any type in `types` settles it
    unreadable,
  };

  Cause cause;
  std::string reason;
  std::string example_cell{};  // whose line the error names
};

}  // namespace warpline::io
