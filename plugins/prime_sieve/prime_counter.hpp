// Counts a slab's primes into a histogram with a cell for each window and class. A span that lies within one cell
// is a plain population count. Otherwise the bits are counted in runs that share a cell, so the work never exceeds
// one step per prime.
#pragma once

#include "residue_classes.hpp"

namespace warpline::primes {

struct Windows {
  uint64_t start = 0;
  uint64_t width = 0;  // 0 means a single window

  WARPLINE_HD uint64_t get_window_index(uint64_t number) const { return width == 0 ? 0 : (number - start) / width; }
  // Returns how many numbers follow `number` in its window.
  WARPLINE_HD uint64_t count_remaining(uint64_t number) const { return width - 1 - (number - start) % width; }
};

// A count of primes not yet added to its cell.
struct PartialCount {
  int64_t cell = 0;
  uint32_t primes = 0;
};

struct PrimeCounter {
  static constexpr int span_words = 2048;

  Windows windows;
  ClassFinder find_class;
  int64_t class_count;
  int64_t* cells;

  WARPLINE_HD void add(const PartialCount& partial_count) const {
    if (partial_count.primes != 0) atomic_add(cells + partial_count.cell, partial_count.primes);
  }

  // Counts every `GroupSize`-th word of `span`, starting at `thread_rank`. The caller passes the result to add(),
  // so that a thread group can reduce it first.
  template <int GroupSize>
  WARPLINE_HD PartialCount count(const Slab& slab, bool by_class, const RowSpan& span, int thread_rank) const {
    const ValidColumns valid_columns = slab.get_valid_columns(span.row);
    const int begin = greatest(valid_columns.begin, span.first_column()),
              end = least(valid_columns.end, span.end_column());
    if (begin >= end) return {};
    const uint32_t* words = slab.get_row_data(span.row) + span.first_word;
    const uint64_t first = slab.get_number(span.row, begin), last = slab.get_number(span.row, end - 1);
    const int64_t row_class = by_class ? find_class(first) : ClassFinder::not_found;

    PartialCount partial_count;
    if (by_class && windows.get_window_index(first) == windows.get_window_index(last)) {
      partial_count.cell = get_cell_index(first, row_class);
      for (int i = thread_rank; i < span.words; i += GroupSize) partial_count.primes += count_ones(words[i]);
      return partial_count;
    }
    for (int i = thread_rank; i < span.words; i += GroupSize) {
      for (uint32_t bits = words[i]; bits != 0;) {
        const int bit = lowest_one(bits);
        const uint64_t prime = slab.get_number(span.row, span.first_column() + i * word_bits + bit);
        const uint64_t remaining_columns =
            by_class ? least<uint64_t>(windows.count_remaining(prime) / slab.wheel, word_bits) : 0;
        const auto run = static_cast<uint32_t>(bits & low_bits(bit + 1 + static_cast<int>(remaining_columns)));
        bits ^= run;
        const int64_t class_index = by_class ? row_class : find_class(prime);
        if (class_index != ClassFinder::not_found)
          accumulate(partial_count, get_cell_index(prime, class_index), count_ones(run));
      }
    }
    return partial_count;
  }

 private:
  WARPLINE_HD int64_t get_cell_index(uint64_t number, int64_t class_index) const {
    return static_cast<int64_t>(windows.get_window_index(number)) * class_count + class_index;
  }

  WARPLINE_HD void accumulate(PartialCount& partial_count, int64_t cell_index, int primes) const {
    if (cell_index != partial_count.cell) {
      add(partial_count);
      partial_count = {cell_index, 0};
    }
    partial_count.primes += primes;
  }
};

}  // namespace warpline::primes
