// Finds a CSV's header where it comes again, as in files joined end to end.
#pragma once

#include "io/csv_outline.hpp"

namespace warpline::io {

class HeaderRepeats {
 public:
  HeaderRepeats(const Outline& outline, bool has_header);

  // Where the first starts, or null.
  const char* first() const { return first_; }
  // The outline's rows from the header on, but for its repeats.
  std::span<const CsvRow> table() const { return table_; }
  // Whether they stand among numbers, times or bools, and so cannot be data.
  bool are_certain() const { return first_ != nullptr && !has_only_words(table_) && !is_like_data(table_); }
  // With blank lines for each, so that the other lines keep their numbers.
  std::string blanked(std::string_view rows) const;

 private:
  // With any byte-order mark, and without its line end. Empty if there is none.
  std::string_view next_in(std::string_view rows) const;

  CsvDialect dialect_;
  std::vector<CsvRow> table_;
  std::string_view header_;
  size_t rarest_ = 0;  // the place in the header of the byte to look for, which is thrice as fast as memmem
  const char* first_ = nullptr;
};

}  // namespace warpline::io
