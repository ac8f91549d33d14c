// Bitmap layout for wheel factorization: a grid with a row for each selected residue modulo the wheel, and a column
// for each multiple of the wheel. Within a row, the multiples of a prime p are exactly p bits apart for any wheel,
// so a job's modulus is treated as a wheel. A slab is the rectangle of that grid that is in memory at one time.
#pragma once

#include <cmath>

#include "warpline/bits.hpp"

namespace warpline::primes {

inline constexpr int word_bits = 32;

// Both ends are included, so that a range can reach 2^64 - 1.
struct Range {
  uint64_t from = 0;
  uint64_t to = 0;

  Uint128 size() const { return Uint128{to - from} + 1; }
};

// The columns of a row whose numbers lie in the range. Only the slab's first and last column can fall outside.
struct ValidColumns {
  int begin;
  int end;

  WARPLINE_HD uint32_t get_mask(int word) const {
    const int remaining = end - word * word_bits;
    const uint32_t end_mask = remaining >= word_bits ? ~0U : (1U << greatest(remaining, 0)) - 1;
    return word == 0 ? end_mask >> begin << begin : end_mask;
  }
};

// After sieving, each set bit represents a prime.
struct Slab {
  uint32_t* words;
  const uint64_t* residues;  // one for each row, ascending
  int64_t rows;
  int columns;
  uint64_t wheel;
  uint64_t origin;       // the multiple of the wheel at which the first column starts
  uint64_t min_residue;  // within the range, in the first column
  uint64_t max_residue;  // within the range, in the last column

  WARPLINE_HD int row_words() const { return (columns + word_bits - 1) / word_bits; }
  WARPLINE_HD int64_t size() const { return rows * row_words(); }
  WARPLINE_HD uint32_t* get_row_data(int64_t row) const { return words + row * row_words(); }

  // The result may wrap outside the valid columns, whose bits are masked.
  WARPLINE_HD uint64_t get_number(int64_t row, int column) const {
    return origin + wheel * static_cast<uint64_t>(column) + residues[row];
  }

  WARPLINE_HD ValidColumns get_valid_columns(int64_t row) const {
    return {residues[row] < min_residue ? 1 : 0, columns - (residues[row] > max_residue ? 1 : 0)};
  }

  // Returns a bound above which primes mark no new composite before `column`.
  WARPLINE_HD uint32_t get_sqrt_bound(int column) const {
    const double end = static_cast<double>(origin) + static_cast<double>(wheel) * column;
    return static_cast<uint32_t>(least<double>(sqrt(end) + 1, UINT32_MAX));
  }
};

// Consecutive words of one row: the unit of work distribution.
struct RowSpan {
  int64_t row;
  int first_word;
  int words;

  WARPLINE_HD int first_column() const { return first_word * word_bits; }
  WARPLINE_HD int end_column() const { return (first_word + words) * word_bits; }
};

// Partitions every row of a slab into spans of at most `span_words` words.
class RowPartition {
 public:
  RowPartition(const Slab& slab, int span_words)
      : rows_(slab.rows), row_words_(slab.row_words()), span_words_(least(span_words, row_words_)) {}

  WARPLINE_HD int64_t count() const { return rows_ * ceil_div(row_words_, span_words_); }
  WARPLINE_HD int max_span_words() const { return span_words_; }
  WARPLINE_HD RowSpan operator[](int64_t i) const {
    const int first_word = static_cast<int>(i / rows_) * span_words_;
    return {i % rows_, first_word, least(span_words_, row_words_ - first_word)};
  }

 private:
  int64_t rows_;
  int row_words_;
  int span_words_;
};

}  // namespace warpline::primes
