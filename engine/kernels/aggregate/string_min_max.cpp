// Minimum and maximum of high-cardinality strings by parallel linear scan. One comparison per value costs far less
// than sorting the dictionary.
#include <arrow/chunk_resolver.h>
#include <arrow/util/bitmap_generate.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include "io/arrow.hpp"
#include "kernels/aggregate/reduce.hpp"
#include "kernels/copying/transfer.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

using Range = tbb::blocked_range<int64_t>;

struct Extremum {
  int64_t index = -1;  // into the values of all lists
  std::string_view value;

  bool exists() const { return index >= 0; }
};

class ExtremumFinder {
 public:
  ExtremumFinder(const arrow::Array& codes, const Chunks& chunks, bool is_max)
      : codes_(io::as<arrow::Int32Array>(codes)), chunks_(chunks), resolver_(chunks), is_max_(is_max) {}

  Extremum find_in_range(int64_t begin, int64_t end) const {
    constexpr size_t grain = 1 << 15;
    const Range indices(begin, end, grain);
    if (!indices.is_divisible()) return scan_range(indices, {});
    return tbb::parallel_reduce(
        indices, Extremum{},
        [&](const Range& subrange, const Extremum& earlier) { return scan_range(subrange, earlier); },
        [&](const Extremum& earlier, const Extremum& later) {
          return later.exists() && is_better(later.value, earlier) ? later : earlier;
        });
  }

 private:
  bool is_better(std::string_view value, const Extremum& earlier) const {
    return !earlier.exists() || (is_max_ ? value > earlier.value : value < earlier.value);
  }

  Extremum scan_range(const Range& indices, Extremum best) const {
    arrow::ChunkLocation entry;
    for (int64_t index = indices.begin(); index < indices.end(); ++index) {
      if (codes_.IsNull(index)) continue;
      entry = resolver_.ResolveWithHint(codes_.Value(index), entry);
      const std::string_view value =
          io::as<arrow::LargeStringArray>(*chunks_[entry.chunk_index]).GetView(entry.index_in_chunk);
      if (is_better(value, best)) best = {index, value};
    }
    return best;
  }

  const arrow::Int32Array& codes_;
  const Chunks& chunks_;
  arrow::ChunkResolver resolver_;
  bool is_max_;
};

// Returns the index of each list's extremum in the values of all lists, or -1 if it has none.
std::vector<int64_t> find_extremum_indices(const arrow::LargeListArray& rows, const Chunks& chunks, bool is_max) {
  const ExtremumFinder finder(*rows.values(), chunks, is_max);
  std::vector<int64_t> indices(rows.length());
  tbb::parallel_for(int64_t{0}, rows.length(), [&](int64_t row) {
    indices[row] = finder.find_in_range(rows.value_offset(row), rows.value_offset(row + 1)).index;
  });
  return indices;
}

std::vector<int64_t> make_list_relative(std::vector<int64_t> indices, const arrow::LargeListArray& rows) {
  tbb::parallel_for(Range(0, rows.length()), [&](const Range& subrange) {
    for (int64_t row = subrange.begin(); row < subrange.end(); ++row) indices[row] -= rows.value_offset(row);
  });
  return indices;
}

// Negative `indices` become null.
Column make_index_column(const Context& context, const std::vector<int64_t>& indices) {
  std::vector<uint64_t> validity(ceil_div(indices.size(), size_t{64}));
  arrow::internal::GenerateBitsUnrolled(reinterpret_cast<uint8_t*>(validity.data()), 0, std::ssize(indices),
                                        [index = indices.begin()]() mutable { return *index++ >= 0; });
  return {Kind::int64, std::ssize(indices), context.upload(indices), context.upload(validity)};
}

}  // namespace

void reduce_unsorted_strings(const Context& context, const Column& lists, const std::vector<Reduction>& reductions,
                             int column, std::vector<Column>& results) {
  const io::ArrayPtr host_lists =
      to_host(context, get_raw_codes(lists).nested(lists.rows, lists.offsets), 0, lists.rows);
  const auto& rows = io::as<arrow::LargeListArray>(*host_lists);
  std::vector<int64_t> min_indices, max_indices;
  for (size_t i = 0; i < reductions.size(); ++i) {
    const Function function = reductions[i].function;
    if (reductions[i].column != column || !get_fold_kind(function)) continue;
    const bool is_max = function == Function::max || function == Function::argmax;
    std::vector<int64_t>& indices = is_max ? max_indices : min_indices;
    if (indices.empty()) indices = find_extremum_indices(rows, get_dictionary_chunks(lists.dictionary), is_max);
    results[i] = get_fold_kind(function) == FoldKind::extremes
                     ? take(context, lists.elements(), make_index_column(context, indices))
                     : make_index_column(context, make_list_relative(indices, rows));
  }
}

}  // namespace warpline::kernels
