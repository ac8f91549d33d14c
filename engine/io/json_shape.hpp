// The structure and types that all of a file's JSON objects share.
#pragma once

#include <set>

#include "io/arrow.hpp"
#include "io/cells.hpp"
#include "io/json_values.hpp"

namespace warpline::io {

class JsonShape {
 public:
  JsonShape() = default;
  // `given` holds the job's date format.
  JsonShape(const JsonValues& values, const Spelling& given);

  void merge(const JsonShape& other);
  // Chooses the types, once all is merged.
  void settle(const Spelling& given);
  const ArrowType& type() const { return type_; }
  // The forms of each flattened column that has several.
  std::map<std::string, unsigned> find_mixed_columns() const;

  // One member of the objects, for these many rows. Numbers and strings are left as text for convert(), except
  // within lists of lists, which it does not look into.
  ArrayPtr member_array(size_t member, const JsonValues& objects, int64_t rows, int list_depth = 0) const;

 private:
  Type scalar_type(const Spelling& given) const;
  ArrayPtr array(const JsonValues& values, int64_t rows, int list_depth) const;

  std::string key_;
  unsigned forms_ = 0;
  Evidence evidence_;
  std::vector<JsonShape> members_;  // a list has one, for its elements
  std::map<std::string, size_t> member_index_;
  ArrowType type_;
  Spelling spelling_;
};

}  // namespace warpline::io
