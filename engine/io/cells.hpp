// What a cell of text means. One set of rules both chooses a column's type and converts its values,
// and none of them lets a value change to fit.
#pragma once

#include <charconv>
#include <limits>
#include <span>
#include <vector>

#include "base/times.hpp"
#include "io/type_ambiguity.hpp"
#include "warpline/type.hpp"

namespace warpline::io {

// How one column writes its numbers and dates.
struct Spelling {
  char decimal = '.';
  bool groups_thousands = false;  // with the other mark, or spaces
  DateOrder date_order = DateOrder::unknown;
  std::string date_format{};
  std::vector<double> null_numbers{};  // mean null in a column of numbers, however they are spelled

  // JSON has one way to write a number.
  Spelling in_json() const { return {.date_format = date_format, .null_numbers = null_numbers}; }
};

std::optional<bool> parse_bool(std::string_view cell);
// Takes 12, +12, 012 and 12.0.
std::optional<Int128> parse_integer(std::string_view cell, const Spelling& spelling);
// An integer that float64 would round is refused unless `may_round`.
template <class Float>
std::optional<Float> parse_float(std::string_view cell, const Spelling& spelling, bool may_round);
std::optional<Moment> parse_time(std::string_view cell, const Spelling& spelling);

// Those of the words that are numbers, and not codes such as 007.
std::vector<double> numbers_among(std::span<const std::string> words, const Spelling& given);

// Whether the cell is null outside text columns.
inline bool is_missing_mark(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "NULL" || cell == "null" ||
         cell == "\\N";
}

// What the rest of a file says about the marks in a column's numbers.
struct FileStyle {
  bool has_semicolons = false;  // between cells
  bool has_decimal_commas = false;
  bool has_decimal_points = false;
};

// Which readings fit every cell of a column so far.
class Evidence {
 public:
  // `given` holds what the job says: a date format, and a decimal mark if groups_thousands is set.
  void see(std::span<const std::string_view> cells, const Spelling& given);
  void see(std::string_view cell, const Spelling& given) { see({&cell, 1}, given); }
  void see_text() { readings_ = 0, seen_ = true; }
  void merge(const Evidence& other);

  bool is_empty() const { return !seen_; }
  bool is_blank() const { return !seen_ && !seen_missing_mark_; }
  bool is_settled_text() const;
  bool needs_decimal_comma() const;
  bool needs_decimal_point() const;
  bool is_number() const;
  bool is_time() const;
  struct Verdict {
    Type type;
    Spelling spelling;
    std::optional<TypeAmbiguity> ambiguity{};
    // Of numbers that also fit a `date_format` such as "%s", which fits unrelated numbers too.
    std::optional<Type> formatted_type{};
  };
  Verdict verdict(const Spelling& given, FileStyle file) const;

 private:
  bool fits(uint32_t reading) const { return (readings_ & reading) != 0; }
  size_t more_of_the_same(std::span<const std::string_view> cells) const;
  void weigh(std::string_view cell, const Spelling& given);
  uint32_t number_readings(std::string_view cell, const Spelling& given) const;
  uint32_t time_readings(std::string_view cell, const Spelling& given);
  std::optional<Verdict> number_verdict(const Spelling& given, FileStyle file) const;
  std::optional<Verdict> time_verdict(const Spelling& given) const;

  uint32_t readings_ = ~uint32_t{0};
  bool seen_ = false;
  bool seen_missing_mark_ = false;
  bool has_time_ = false;
  bool has_nanoseconds_ = false;
  std::string example_;
};

}  // namespace warpline::io
