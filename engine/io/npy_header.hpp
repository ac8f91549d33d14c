// The header of a NumPy .npy file, versions 1 to 3: a Python literal that gives the types and shape.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/type.hpp"

namespace warpline::io {

struct NpyField {
  std::string name;
  char code = 0;      // NumPy's: b, i, u, f, U, S, V or M
  int64_t bytes = 0;  // of one value
  bool big_endian = false;
  std::string time_unit{};
  int64_t repeats = 0;  // of a subarray, or 0
  int64_t offset = 0;   // within a record
};

struct NpyHeader {
  std::vector<NpyField> fields;
  bool is_structured = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  int64_t record_bytes = 0;
  int64_t data_offset = 0;
};

// Text gets its width later, from its longest value.
NpyField npy_field(const std::string& name, const Type& type);

// Also checks that the file holds all that the header claims.
NpyHeader parse_npy_header(std::string_view file);

// Its length does not depend on `rows`, so it can be rewritten in place.
std::string format_npy_header(const std::vector<NpyField>& fields, int64_t rows);

}  // namespace warpline::io
