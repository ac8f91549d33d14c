// Top-k by sampled threshold. The `limit`-th smallest key of any sample is a threshold: no row with a greater key
// is among the first `limit` rows.
#include <cmath>

#include "kernels/copying/transfer.hpp"
#include "kernels/sort/packed_keys.cuh"
#include "kernels/sort/radix_sort.hpp"
#include "kernels/sort/top_k.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

template <class Word>
struct IsWithinThreshold {
  const Word* words;
  const Word* threshold;

  WARPLINE_HD bool operator()(int64_t row) const { return words[row] <= *threshold; }
};

// Appends the leading bits of the next key word to a key word.
struct ExtendKey {
  const uint64_t *words, *next_words;
  int appended_bits, dropped_bits;  // of `next_words`

  WARPLINE_HD uint64_t operator()(int64_t row) const {
    return words[row] << appended_bits | next_words[row] >> dropped_bits;
  }
};

// The sample has about as many rows as pass its threshold, which minimizes the total cost of the two sorts.
Column take_strided_sample(const Context& context, const Column& column, int64_t limit) {
  const auto stride = static_cast<int64_t>(std::sqrt(column.rows / limit));
  return dispatch_device(context, [&](const auto& exec) {
    return take(context, column, exec.tabulate(column.rows / stride, Progression{0, stride}));
  });
}

Bitmap mark_smallest_keys(const Context& context, const Column& words, int bits, int64_t limit) {
  Column sample = take_strided_sample(context, words, limit), no_payload;
  radix_sort(context, sample, bits, no_payload);
  return dispatch_device(context, [&](const auto& exec) {
    const auto mark_rows = [&]<class Word>(Tag<Word>) {
      return exec.bitmap(words.rows,
                         IsWithinThreshold<Word>{words.values.as<Word>(), sample.values.as<Word>() + limit - 1});
    };
    return words.type.width() == 4 ? mark_rows(Tag<uint32_t>{}) : mark_rows(Tag<uint64_t>{});
  });
}

Bitmap mark_by_leading_bits(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                            int64_t limit) {
  const Table encoded_keys = sort_dictionaries(context, keys);
  const std::vector<PackedKeyLayout> layouts = compute_key_layouts(context, encoded_keys, descending, true);
  const PackedKeyLayout& first_layout = layouts.back();
  // A leading word with few bits distinguishes too few rows. For a 64-bit key with nulls, it holds only the null
  // flag.
  constexpr int min_leading_bits = 16;
  if (layouts.size() == 1 || first_layout.bits >= min_leading_bits)
    return mark_smallest_keys(context, pack_sort_keys(context, encoded_keys, first_layout), first_layout.bits,
                              limit);
  const PackedKeyLayout& second_layout = layouts[layouts.size() - 2];
  const Column words = pack_keys(context, encoded_keys, first_layout, false),
               next_words = pack_keys(context, encoded_keys, second_layout, false);
  const int appended_bits = least(second_layout.bits, 64 - min_leading_bits);
  const ExtendKey extend{words.values.as<uint64_t>(), next_words.values.as<uint64_t>(), appended_bits,
                         second_layout.bits - appended_bits};
  const Column extended =
      dispatch_device(context, [&](const auto& exec) { return exec.tabulate(words.rows, extend); });
  return mark_smallest_keys(context, extended, first_layout.bits + appended_bits, limit);
}

// Sorts only the sample's strings, and compares all others with the threshold string.
Bitmap mark_by_string_threshold(const Context& context, const Column& key, int32_t descending, int64_t limit) {
  Table sample("key", take_strided_sample(context, key, limit));
  drop_unused_entries(context, sample.columns[0]);
  const io::ArrayPtr threshold =
      to_host(context, sort(context, sample, {descending}, sample, limit).columns[0], limit - 1, 1);
  if (threshold->IsNull(0)) return context.filled_bits(key.rows, true);
  const expr::TermPtr is_within_threshold =
      expr::make(descending != 0 ? expr::Op::greater_equal : expr::Op::less_equal, Kind::boolean,
                 {expr::column_term("key", key.type),
                  expr::text_term(io::as<arrow::LargeStringArray>(*threshold).GetString(0))});
  int64_t null_count = 0;
  return condition(context, *is_within_threshold, Table("key", key), null_count);
}

}  // namespace

bool has_large_unsorted_dictionary(const Column& key) {
  constexpr int64_t min_rows_per_entry = 1024;
  return count_unsorted_entries(key) * min_rows_per_entry > key.rows;
}

Bitmap mark_top_k_candidates(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                             int64_t limit) {
  const auto leading_key_count =
      std::ranges::find_if(keys.columns, has_large_unsorted_dictionary) - keys.columns.begin();
  if (leading_key_count == 0) return mark_by_string_threshold(context, keys.columns[0], descending[0], limit);
  Table leading_keys(keys.rows);
  for (const Column& key : std::span(keys.columns).first(leading_key_count)) leading_keys.add("", key);
  return mark_by_leading_bits(context, leading_keys, descending, limit);
}

}  // namespace warpline::kernels
