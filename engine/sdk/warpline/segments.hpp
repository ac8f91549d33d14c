// Tools for work on lists that is balanced by elements, however uneven the lists are.
#pragma once

#include "warpline/executor.hpp"

namespace warpline {

// Finds the row that holds an element, from a table of the rows at every 256th element.
struct RowFinder {
  static constexpr int64_t stride = 256;

  Segments segments;
  const int64_t* landmarks;

  WARPLINE_HD int64_t operator()(int64_t element) const {
    const int64_t* around = landmarks + element / stride;
    return row_holding(segments, element, around[0], around[1]);
  }

  // A batch lies between two landmarks, so its searches take the same steps, and their loads overlap.
  template <class Batch>
  WARPLINE_HD void find(const Batch& batch, int64_t (&rows)[Batch::size]) const {
    const int64_t* around = landmarks + greatest<int64_t>(least(batch.row(0), segments.size - 1), 0) / stride;
    const int64_t low = around[0];
    all_slots<Batch>([&](int slot) { rows[slot] = low; });
    if (segments.offsets.wide || around[1] - low > INT32_MAX)
      return batch.each([&](int slot, int64_t element) { rows[slot] = (*this)(element); });
    const int32_t* ends = static_cast<const int32_t*>(segments.offsets.data) + low + 1;
    uint32_t passed[Batch::size] = {};
    for (auto left = static_cast<uint32_t>(around[1] - low) + 1; left > 1;) {
      const uint32_t half = left / 2;
      const int32_t* probe = ends + half - 1;
      all_slots<Batch>([&](int slot) {
        passed[slot] += probe[passed[slot]] <= static_cast<int32_t>(batch.row(slot)) ? half : 0;
      });
      left -= half;
    }
    all_slots<Batch>([&](int slot) { rows[slot] = low + passed[slot]; });
  }
};

// Counts the set bits before a position, and finds the position of the nth.
struct RankFinder {
  Bits bits;
  const int64_t* before_word;
  int64_t size;

  WARPLINE_HD int64_t before(int64_t position) const {
    if (bits.words == nullptr) return position;
    const int within = static_cast<int>(position & 63);
    return before_word[position >> 6] +
           (within == 0 ? 0 : count_ones(bits.words[position >> 6] & low_bits(within)));
  }
  WARPLINE_HD int64_t count(int64_t begin, int64_t end) const { return before(end) - before(begin); }

  // The first or last set bit in [begin, end).
  WARPLINE_HD Maybe<int64_t> first(int64_t begin, int64_t end) const {
    if (begin == end || bits[begin]) return {begin, begin != end};
    return count(begin, end) > 0 ? nth(before(begin), begin, end) : Maybe<int64_t>();
  }
  WARPLINE_HD Maybe<int64_t> last(int64_t begin, int64_t end) const {
    if (begin == end) return {};
    const int64_t word = (end - 1) >> 6;
    const uint64_t near =
        (bits.words != nullptr ? bits.words[word] : ~uint64_t{0}) & low_bits(static_cast<int>(end - word * 64));
    if (near != 0) return {word * 64 + bit_width(near) - 1, word * 64 + bit_width(near) > begin};
    return count(begin, end) > 0 ? nth(before(end) - 1, begin, end) : Maybe<int64_t>();
  }

 private:
  WARPLINE_HD int64_t nth(int64_t rank, int64_t begin, int64_t end) const {
    return first_where(begin, end, [&](int64_t position) { return before(position + 1) > rank; });
  }
};

namespace detail {

struct Landmark {
  Segments segments;

  WARPLINE_HD int64_t operator()(int64_t i) const {
    return row_holding(segments, least(i * RowFinder::stride, segments.size - 1), 0, segments.count - 1);
  }
};

template <class F>
struct TabulateElements {
  using Result = Unwrapped<std::invoke_result_t<F, int64_t, int64_t>>;

  struct {
    RowFinder row_of;
    F f;
  } job;
  typename Result::type* values;
  uint64_t* validity;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    int64_t rows[Batch::size];
    job.row_of.find(batch, rows);
    store_all(batch, values, validity, [&](int slot, int64_t element) { return job.f(rows[slot], element); });
  }
};

template <class Index>
struct OwnRow {
  WARPLINE_HD Index operator()(int64_t row, int64_t) const { return static_cast<Index>(row); }
};

struct OnesInWord {
  const uint64_t* words;
  int64_t size;

  WARPLINE_HD int64_t operator()(int64_t word) const {
    return word * 64 >= size
               ? 0
               : count_ones(words[word] & low_bits(static_cast<int>(least<int64_t>(64, size - word * 64))));
  }
};

template <class Length>
struct LengthOrZero {
  Length length;
  int64_t rows;

  WARPLINE_HD int64_t operator()(int64_t row) const { return row < rows ? static_cast<int64_t>(length(row)) : 0; }
};

template <class Index, class F>
struct AsIndex {
  F f;

  WARPLINE_HD Index operator()(int64_t i) const { return static_cast<Index>(f(i)); }
};

struct ValueAt {
  const int64_t* values;

  WARPLINE_HD int64_t operator()(int64_t i) const { return values[i]; }
};

struct LengthsDiffer {
  Segments a, b;

  WARPLINE_HD bool operator()(int64_t row) const {
    return a.valid[row] && b.valid[row] && a.length(row) != b.length(row);
  }
};

struct BothSet {
  const uint64_t *a, *b;

  WARPLINE_HD uint64_t operator()(int64_t word) const { return a[word] & b[word]; }
};

}  // namespace detail

struct RowNumber {
  WARPLINE_HD int64_t operator()(int64_t row) const { return row; }
};

struct Progression {
  int64_t first;
  int64_t step;

  WARPLINE_HD int64_t operator()(int64_t row) const { return first + row * step; }
};

// A column of the positions f(i), all below `limit`, as int32 where that is enough.
template <class Exec, class F>
Column make_positions(const Exec& exec, int64_t count, int64_t limit, const F& f) {
  return with_index_type(
      limit, [&]<class Index>(Tag<Index>) { return exec.tabulate(count, detail::AsIndex<Index, F>{f}); });
}

// Owns the table behind a RowFinder. The list must outlive it.
class RowIndex {
 public:
  template <class Exec>
  RowIndex(const Exec& exec, const Segments& segments)
      : segments_(segments),
        landmarks_(exec.array(segments.size == 0 ? 0 : ceil_div(segments.size, RowFinder::stride) + 1,
                              detail::Landmark{segments})) {}

  RowFinder finder() const { return {segments_, landmarks_.data()}; }

  // A flat column of f(row, element), which returns a number, a bool, or a Maybe of one.
  template <class Exec, class F>
  Column tabulate(const Exec& exec, const F& f) const {
    using Kernel = detail::TabulateElements<F>;
    return exec.template make_column<Kernel>(segments_.size, decltype(Kernel::job){finder(), f});
  }

 private:
  Segments segments_;
  Array<int64_t> landmarks_;
};

// A column of the row that holds each element.
template <class Exec>
Column rows_of_elements(const Exec& exec, const Segments& segments) {
  const RowIndex rows(exec, segments);
  return with_index_type(segments.count,
                         [&]<class Index>(Tag<Index>) { return rows.tabulate(exec, detail::OwnRow<Index>{}); });
}

// For exec.bitmap(), to invert a bitmap.
struct IsClear {
  Bits bits;

  WARPLINE_HD bool operator()(int64_t row) const { return !bits[row]; }
};

// Owns the table behind a RankFinder. A missing bitmap has every bit set.
class RankIndex {
 public:
  template <class Exec>
  RankIndex(const Exec& exec, const Buffer& bits, int64_t size) : bits_(bits), size_(size) {
    if (!bits) return;
    before_word_ = exec.array(ceil_div(size, 64) + 1, detail::OnesInWord{bits.as<uint64_t>(), size});
    exec.exclusive_sum(before_word_);
  }

  RankFinder finder() const { return {{bits_.as<uint64_t>()}, before_word_.data(), size_}; }
  int64_t total(const Context& context) const {
    return bits_ ? context.download(before_word_.data() + before_word_.size() - 1) : size_;
  }

 private:
  Buffer bits_;
  int64_t size_;
  Array<int64_t> before_word_;
};

// The boundaries of new lists.
struct ListShape {
  Buffer offsets;
  int64_t rows = 0;
  int64_t size = 0;

  Segments segments() const { return {{offsets.as<void>(), index_kind(size) == Kind::int64}, {}, rows, size}; }
  Column fill(const Column& elements, Buffer list_validity = {}) const {
    return elements.nested(rows, offsets, std::move(list_validity));
  }
};

// Lists of length(row) elements each. The lengths must add up to less than 2^63.
template <class Exec, class Length>
ListShape shape_from_lengths(const Exec& exec, int64_t rows, const Length& length) {
  const Array<int64_t> offsets = exec.array(rows + 1, detail::LengthOrZero<Length>{length, rows});
  exec.exclusive_sum(offsets);
  const int64_t size = exec.download(offsets.data() + rows);
  if (index_kind(size) == Kind::int64) return {offsets, rows, size};
  return {exec.array(rows + 1, detail::AsIndex<int32_t, detail::ValueAt>{{offsets.data()}}), rows, size};
}

template <class Exec>
int64_t count_set(const Exec& exec, const Buffer& bits, int64_t size) {
  return bits ? exec.sum(ceil_div(size, 64), detail::OnesInWord{bits.as<uint64_t>(), size}) : size;
}

// The bits that are set in both, where a missing bitmap has all set.
template <class Exec>
Buffer both_set(const Exec& exec, const Buffer& a, const Buffer& b, int64_t size) {
  if (!a || !b || a == b) return a ? a : b;
  return exec.array(ceil_div(size, 64), detail::BothSet{a.as<uint64_t>(), b.as<uint64_t>()});
}

// Fails unless the lists of every column are as long as those of the others, wherever both are not null.
template <class Exec>
void require_equal_lengths(const Exec& exec, const Table& lists) {
  for (size_t b = 1; b < lists.width(); ++b) {
    for (size_t a = 0; a < b; ++a) {
      const Column &first = lists.columns[a], &second = lists.columns[b];
      if (first.offsets != second.offsets) {
        const detail::LengthsDiffer differ{first.segments(), second.segments()};
        if (const std::optional<int64_t> row = exec.find(lists.rows, differ)) {
          const auto length = [&](const Segments& s) {
            return exec.download(s.offsets, *row + 1) - exec.download(s.offsets, *row);
          };
          throw Error("lists differ in length in row ", exec.first_row() + *row, ": '", lists.names[a], "' has ",
                      length(differ.a), " elements and '", lists.names[b], "' has ", length(differ.b));
        }
      }
      if (!first.list_validity) break;  // it vouches for the others
    }
  }
}

// The list with only the rows in `valid`, which is within its own validity. The others become null and empty.
template <class Exec>
Column with_list_validity(const Exec& exec, const Column& list, const Buffer& valid) {
  if (list.list_validity == valid) return list;
  Column rows = make_positions(exec, list.rows, list.rows, RowNumber{});
  rows.validity = valid;
  return exec.take(list, rows);
}

// For a message: the row of the whole input that holds a column's element.
inline int64_t input_row_of(const Context& context, const Column& column, int64_t element) {
  const auto ends_after = [&](int64_t row) {
    return context.download(column.segments().offsets, row + 1) > element;
  };
  return context.first_row() + (column.type.is_list ? first_where(int64_t{0}, column.rows, ends_after) : element);
}

// The same lists on shared offsets, so that elements pair up by position. A row that is null in one is null in all.
template <class Exec>
Table aligned_lists(const Exec& exec, Table lists) {
  require_equal_lengths(exec, lists);
  Buffer valid;
  for (const Column& list : lists.columns) valid = both_set(exec, valid, list.list_validity, lists.rows);
  for (Column& list : lists.columns) list = with_list_validity(exec, list, valid);
  for (Column& list : lists.columns) list = list.elements().nested(lists.rows, lists.columns[0].offsets, valid);
  return lists;
}

}  // namespace warpline
