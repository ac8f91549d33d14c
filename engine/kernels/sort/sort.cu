// Multi-key sort and sort-based grouping: a stable sort of each packed key word, least significant word first
// (LSD).
//
// Gathering a column through a permutation costs as much as sorting it, so gathers are avoided: keys are unpacked
// from the sorted words, and a single other column is passed to the key-value sort as its values.
#include "kernels/sort/packed_keys.cuh"
#include "kernels/sort/radix_sort.hpp"
#include "kernels/sort/top_k.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

bool is_same_column(const Column& a, const Column& b) {
  return a.values == b.values && a.validity == b.validity && a.type == b.type && a.dictionary == b.dictionary;
}

// Returns the index of `column` in `keys`, or nullopt if it is not a key.
std::optional<int> find_key_index(const Column& column, const Table& keys) {
  for (size_t key = 0; key < keys.width(); ++key) {
    if (is_same_column(column, keys.columns[key])) return static_cast<int>(key);
  }
  return std::nullopt;
}

Column make_row_numbers(const Context& context, int64_t rows) {
  return dispatch_device(context, [&](const auto& exec) { return make_positions(exec, rows, rows, RowNumber{}); });
}

class Sorter {
 public:
  Sorter(const Context& context, const Table& keys, const std::vector<int32_t>& descending)
      : context_(context), keys_(keys), encoded_keys_(sort_dictionaries(context, keys)), descending_(descending) {}

  // Returns the runs of equal keys if the rows are already sorted.
  std::optional<SortedRuns> find_presorted_runs() const {
    if (!has_sorted_prefix(context_, encoded_keys_, descending_)) return std::nullopt;
    SortedRuns order = compare_adjacent_rows(context_, encoded_keys_, descending_, keys_.rows);
    return order.is_sorted ? std::optional(std::move(order)) : std::nullopt;
  }

  // Returns the first `limit` rows of `payload` in key order.
  Table sort(const Table& payload, int64_t limit, bool with_order) {
    layouts_ = compute_key_layouts(context_, encoded_keys_, descending_, true);
    std::vector<size_t> payload_indices;
    for (size_t i = 0; i < payload.width(); ++i) {
      if (!payload.columns[i].is_pruned() && !find_unpackable_key(payload.columns[i])) payload_indices.push_back(i);
    }
    const auto is_direct_payload = [](const Column& column) {
      return !column.type.is_list && !column.validity && column.type.width() >= 4;
    };
    const bool needs_order =
        with_order || layouts_.size() > 1 || payload_indices.size() > 1 ||
        (payload_indices.size() == 1 && !is_direct_payload(payload.columns[payload_indices[0]]));
    Column sort_values = needs_order               ? make_row_numbers(context_, keys_.rows)
                         : payload_indices.empty() ? Column()
                                                   : payload.columns[payload_indices[0]].elements();
    for (size_t i = 0; i < layouts_.size(); ++i) {
      words_ = pack_key_word(i);
      if (i > 0) words_ = take(context_, words_, sort_values);
      radix_sort(context_, words_, layouts_[i].bits, sort_values);
    }
    if (limit < keys_.rows) {
      Table keys_and_payload("", words_);
      keys_and_payload.add("",
                           sort_values.is_pruned() ? Column::pruned(sort_values.type, keys_.rows) : sort_values);
      keys_and_payload = slice(context_, keys_and_payload, 0, limit);
      std::tie(words_, sort_values) = std::pair(keys_and_payload.columns[0], keys_and_payload.columns[1]);
    }

    Table gathered = payload;
    for (size_t i = 0; i < payload.width(); ++i) {
      if (!needs_order || find_unpackable_key(payload.columns[i]))
        gathered.columns[i] = Column::pruned(payload.columns[i].type, payload.rows);
    }
    if (needs_order) order_ = sort_values;
    Table result = take(context_, gathered, needs_order ? order_ : Column::pruned(Kind::int32, words_.rows));
    if (!needs_order && !payload_indices.empty()) result.columns[payload_indices[0]] = sort_values;
    for (size_t i = 0; i < payload.width(); ++i) {
      if (const auto key = find_unpackable_key(payload.columns[i]))
        result.columns[i] = unpack_key(context_, layouts_[0], *key, words_, encoded_keys_.columns[*key]);
    }
    return result;
  }

  // Valid after sort().
  const Column& get_order() const { return order_; }

  Bitmap compute_head_flags() const {
    Table words("", words_);
    if (words_.type.width() == 4) words.columns[0].type = Kind::int32;  // only equality matters
    for (size_t i = 0; i + 1 < layouts_.size(); ++i) words.add("", take(context_, pack_key_word(i), order_));
    return compare_adjacent_rows(context_, words, {}, words.rows).head_flags;
  }

  // Returns the keys at `indices` of the sorted order. A float key of zero is always 0.0.
  Table gather_sorted_keys(const Column& indices, bool was_sorted) {
    if (!was_sorted && layouts_.size() == 1) return unpack_all_keys(take(context_, words_, indices));
    Table keys = take(context_, encoded_keys_, was_sorted ? indices : take(context_, order_, indices));
    for (Column& key : keys.columns) {
      const expr::TermPtr sum =
          expr::make(expr::Op::add, key.type, {expr::column_term("key", key.type), expr::real_term(0)});
      if (key.type.is_float()) key = evaluate(context_, *sum, Table("key", key), "key");
    }
    return keys;
  }

 private:
  Column pack_key_word(size_t word) const { return pack_sort_keys(context_, encoded_keys_, layouts_[word]); }

  // Floats are not unpacked, since a sort must preserve -0.0.
  std::optional<int> find_unpackable_key(const Column& column) const {
    return layouts_.size() == 1 && !column.type.is_float() && !column.is_pruned() ? find_key_index(column, keys_)
                                                                                  : std::nullopt;
  }

  Table unpack_all_keys(const Column& words) const {
    Table keys(words.rows);
    for (size_t key = 0; key < encoded_keys_.width(); ++key) {
      keys.add(encoded_keys_.names[key],
               unpack_key(context_, layouts_[0], static_cast<int>(key), words, encoded_keys_.columns[key]));
    }
    return keys;
  }

  Context context_;
  const Table& keys_;
  Table encoded_keys_;
  std::vector<int32_t> descending_;
  std::vector<PackedKeyLayout> layouts_;
  Column words_;  // the most significant key word, sorted
  Column order_;
};

Table sort_with_limit(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                      const Table& payload, int64_t limit) {
  Sorter sorter(context, keys, descending);
  return sorter.find_presorted_runs() ? slice(context, payload, 0, limit) : sorter.sort(payload, limit, false);
}

// Like sort_with_limit(), for a `limit` far below the row count.
Table select_top_k(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                   const Table& payload, int64_t limit) {
  if (limit == 0) return slice(context, payload, 0, 0);
  const bool is_cheap_to_encode = std::ranges::none_of(keys.columns, has_large_unsorted_dictionary);
  const Table encoded_keys = is_cheap_to_encode ? sort_dictionaries(context, keys) : keys;
  if (is_cheap_to_encode && Sorter(context, encoded_keys, descending).find_presorted_runs())
    return slice(context, payload, 0, limit);
  const Bitmap candidates = mark_top_k_candidates(context, encoded_keys, descending, limit);
  Table candidate_keys = keep(context, encoded_keys, candidates);
  for (Column& key : candidate_keys.columns) drop_unused_entries(context, key);
  return sort_with_limit(context, candidate_keys, descending, keep(context, payload, candidates), limit);
}

}  // namespace

Table sort(const Context& context, const Table& keys, const std::vector<int32_t>& descending, const Table& payload,
           int64_t limit) {
  limit = least(limit, keys.rows);
  constexpr int64_t min_rows_per_top_k_row = 64;
  const bool use_top_k = limit <= keys.rows / min_rows_per_top_k_row;
  return (use_top_k ? select_top_k : sort_with_limit)(context, keys, descending, payload, limit);
}

Grouping group(const Context& context, const Table& keys, const Table& payload, bool with_order) {
  Sorter sorter(context, keys, {});
  const std::optional<SortedRuns> presorted_runs = sorter.find_presorted_runs();
  const Table rows = presorted_runs ? payload : sorter.sort(payload, keys.rows, with_order);
  Column boundaries = find_segment_offsets(
      context, presorted_runs ? presorted_runs->head_flags : sorter.compute_head_flags(), keys.rows);

  Grouping result;
  result.offsets = boundaries.values;
  --boundaries.rows;
  boundaries.size = boundaries.rows;
  result.keys = sorter.gather_sorted_keys(boundaries, presorted_runs.has_value());
  result.order = sorter.get_order();
  result.lists = Table(boundaries.rows);
  for (size_t i = 0; i < rows.width(); ++i)
    result.lists.add(rows.names[i], rows.columns[i].nested(boundaries.rows, result.offsets));
  return result;
}

}  // namespace warpline::kernels
