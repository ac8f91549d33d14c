// Brings an array to its column's type, without changing a value.
#pragma once

#include "io/arrow.hpp"
#include "io/cells.hpp"

namespace warpline::io {

struct Conversion {
  Type type;
  Spelling spelling{};
  bool may_round = false;  // the job asked for this float type
};

class BadValue : public Error {
 public:
  BadValue(int64_t at, const std::string& value, const Type& type);

  int64_t row;
};

// Gives arrow_type(to.type), except that text may stay in any string or dictionary layout. Lists come out compact.
ArrayPtr convert(const ArrayPtr& array, const Conversion& to);

// The same for a column of text, with null for each value that does not convert.
ArrayPtr parse_or_null(const ArrayPtr& texts, const Conversion& to);

// A dictionary array of `count` equal strings.
ArrayPtr repeat_string(const std::string& value, int64_t count);

// Any layout of text as large_utf8.
std::shared_ptr<arrow::LargeStringArray> plain_text(const ArrayPtr& texts);

}  // namespace warpline::io
