// Key normalization with frame-of-reference bit packing, and detection of sorted runs by comparing adjacent rows.
#include "kernels/sort/packed_keys.cuh"

namespace warpline::kernels {
namespace {

struct KeyRange {
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  int64_t null_count = 0;

  WARPLINE_HD void merge(const KeyRange& other) {
    low = least(low, other.low);
    high = greatest(high, other.high);
    null_count += other.null_count;
  }
};

struct FindKeyRange {
  KeyColumn column;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, KeyRange& total) const {
    const auto valid = batch.load(column.valid);
    total.null_count += count_ones(batch.live() & ~valid);
    if (column.is_int32() && valid == static_cast<typename Batch::Mask>(low_bits(Batch::size))) {
      int32_t values[Batch::size], low = INT32_MAX, high = INT32_MIN;
      column.load_values<false>(batch, values);
      all_slots<Batch>([&](int slot) {
        low = least(low, values[slot]);
        high = greatest(high, values[slot]);
      });
      total.merge({order_key(int64_t{low}), order_key(int64_t{high})});
      return;
    }
    uint64_t keys[Batch::size];
    column.load(batch, keys);
    KeyRange range;
    all_slots<Batch>(
        [&](int slot) { range.merge(has_slot(valid, slot) ? KeyRange{keys[slot], keys[slot]} : KeyRange{}); });
    total.merge(range);
  }
};

template <class Word>
struct PackKeys {
  PackedKeyLayout layout;
  Word* output;
  uint64_t* usable;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    uint64_t words[Batch::size];
    const auto mask = layout.pack(batch, words);
    batch.each([&](int slot, int64_t row) { output[row] = static_cast<Word>(words[slot]); });
    if (usable != nullptr) batch.store(usable, mask);
  }
};

struct UnpackKey {
  Indices words;
  KeyField field;
  int null_shift;
  void* values;
  uint64_t* validity;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    uint64_t packed[Batch::size];
    batch.each([&](int slot, int64_t row) { packed[slot] = static_cast<uint64_t>(words[row]); });
    const uint64_t mask = low_bits(field.bits());
    dispatch_storage_type(field.column.kind, [&](auto zero) {
      using T = decltype(zero);
      using Scale = KeyColumn::Scale<T>;
      batch.each([&](int slot, int64_t row) {
        const uint64_t code = (packed[slot] >> field.shift) & mask;
        const uint64_t key = field.low + (field.column.descending ? field.span - code : code);
        static_cast<T*>(values)[row] = static_cast<T>(from_key<Scale>(static_cast<OrderKey<Scale>>(key)));
      });
    });
    if (validity == nullptr) return;
    typename Batch::Mask valid = 0;
    batch.each([&](int slot, int64_t) { valid |= Batch::bit(slot, ((packed[slot] >> null_shift) & 1) == 0); });
    batch.store(validity, valid);
  }
};

struct AdjacentRowCounts {
  int64_t run_count = 0;
  int64_t inversions = 0;

  WARPLINE_HD void merge(const AdjacentRowCounts& other) {
    run_count += other.run_count;
    inversions += other.inversions;
  }
};

struct CompareAdjacentRows {
  static constexpr int resident_blocks = 3;
  const KeyColumn* columns;
  int count;
  uint64_t* head_flags;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, AdjacentRowCounts& counts) const {
    using Mask = typename Batch::Mask;
    Mask tied = batch.live() & ~Batch::bit(0, batch.row(0) == 0), inverted = 0;
    for (int i = 0; i < count; ++i) {
      const KeyColumn column = columns[i];
      Mask decreases = 0, differs = 0;
      const auto compare = [&](const auto& keys, const auto& previous) {
        all_slots<Batch>([&](int slot) {
          decreases |= Batch::bit(slot, keys[slot] < previous[slot]);
          differs |= Batch::bit(slot, keys[slot] != previous[slot]);
        });
      };
      if (column.is_int32()) {
        int32_t values[Batch::size], previous[Batch::size];
        column.template load_values<false>(batch, values);
        column.template load_values<true>(batch, previous);
        compare(values, previous);
      } else {
        uint64_t keys[Batch::size], previous[Batch::size];
        column.load(batch, keys);
        column.template load<true>(batch, previous);
        compare(keys, previous);
      }
      if (column.descending) decreases ^= differs;
      if (column.valid.words != nullptr) {
        const Mask valid = batch.load(column.valid);
        Mask previous_valid = 0;
        batch.each(
            [&](int slot, int64_t row) { previous_valid |= Batch::bit(slot, row > 0 && column.valid[row - 1]); });
        decreases = (decreases & valid & previous_valid) | (valid & ~previous_valid);
        differs = (differs & valid & previous_valid) | (valid ^ previous_valid);
      }
      inverted |= tied & decreases;
      tied &= ~differs;
    }
    batch.store(head_flags, ~tied);
    counts.merge({count_ones(batch.live() & ~tied), count_ones(inverted)});
  }
};

std::vector<KeyColumn> make_key_columns(const Table& keys, const std::vector<int32_t>& descending) {
  std::vector<KeyColumn> columns;
  for (size_t i = 0; i < keys.width(); ++i)
    columns.emplace_back(keys.columns[i], i < descending.size() && descending[i] != 0);
  return columns;
}

}  // namespace

std::vector<PackedKeyLayout> compute_key_layouts(const Context& context, const Table& keys,
                                                 const std::vector<int32_t>& descending, bool with_null_flags) {
  std::vector<PackedKeyLayout> layouts(1);
  const auto add_field = [&](KeyField field) {
    if (layouts.back().count == PackedKeyLayout::max_fields || layouts.back().bits + field.bits() > 64)
      layouts.emplace_back();
    PackedKeyLayout& layout = layouts.back();
    field.shift = field.span == 0 ? 0 : layout.bits;
    layout.fields[layout.count++] = field;
    layout.bits += field.bits();
  };
  const std::vector<KeyColumn> columns = make_key_columns(keys, descending);
  for (int key = static_cast<int>(columns.size()) - 1; key >= 0; --key) {
    const KeyRange range = dispatch_device(context, [&](const auto& exec) {
      return exec.fold_batches(keys.rows, KeyRange{}, FindKeyRange{columns[key]});
    });
    const bool is_empty = range.low > range.high;
    add_field({.column = columns[key],
               .low = is_empty ? 0 : range.low,
               .span = is_empty ? 0 : range.high - range.low,
               .key = key});
    if (with_null_flags && range.null_count > 0)
      add_field({.column = columns[key], .span = 1, .key = key, .is_null_flag = true});
  }
  // A single key whose minimum is near zero is not rebased, if that adds no radix sort pass.
  PackedKeyLayout zero_based = layouts[0];
  KeyField& field = zero_based.fields[0];
  const uint64_t min_value = field.low - order_key(int64_t{0}), max_unused_codes = field.span / 8 + 16;
  field.low -= min_value;
  field.span += min_value;
  zero_based.bits = field.bits();
  if (layouts.size() == 1 && zero_based.is_identity() && min_value <= max_unused_codes &&
      ceil_div(zero_based.bits, 8) == ceil_div(layouts[0].bits, 8))
    return {zero_based};
  return layouts;
}

Column pack_keys(const Context& context, const Table& keys, const PackedKeyLayout& layout, bool narrow) {
  const int64_t rows = keys.rows;
  if (narrow && layout.is_identity()) return {Kind::int32, rows, keys.columns[layout.fields[0].key].values};
  const bool has_nulls = std::any_of(layout.fields, layout.fields + layout.count,
                                     [](const KeyField& field) { return field.column.valid.words != nullptr; });
  const Bitmap usable = has_nulls ? context.allocate_bits(rows) : Bitmap();
  const auto pack = [&]<class Word>(Tag<Word>) {
    const Array<Word> output = context.allocate<Word>(rows);
    dispatch_device(context, [&](const auto& exec) {
      exec.for_each_batch(rows, PackKeys<Word>{layout, output.data(), usable.data()});
    });
    return Column(kind_of<Word>(), rows, output, usable);
  };
  return narrow && layout.bits <= 32 ? pack(Tag<uint32_t>{}) : pack(Tag<uint64_t>{});
}

Column pack_sort_keys(const Context& context, const Table& keys, const PackedKeyLayout& layout) {
  Column words = pack_keys(context, keys, layout);
  words.validity = {};
  return words;
}

Column unpack_key(const Context& context, const PackedKeyLayout& layout, int key, const Column& words,
                  const Column& prototype) {
  if (layout.is_identity() && words.type.width() == 4) return prototype.holding(words.rows, words.values);
  Column result = prototype.holding(words.rows, context.allocate<uint8_t>(words.rows * prototype.type.width()));
  UnpackKey unpack{words.indices(), {}, 0, result.values.as<void>(), nullptr};
  for (int i = 0; i < layout.count; ++i) {
    const KeyField& field = layout.fields[i];
    if (field.key != key) continue;
    if (field.is_null_flag) {
      result.validity = context.allocate_bits(words.rows);
      unpack.null_shift = field.shift;
      unpack.validity = result.validity.as<uint64_t>();
    } else {
      unpack.field = field;
    }
  }
  dispatch_device(context, [&](const auto& exec) { exec.for_each_batch(words.rows, unpack); });
  return result;
}

SortedRuns compare_adjacent_rows(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                                 int64_t rows) {
  const Array<KeyColumn> columns = context.upload(make_key_columns(keys, descending));
  const Bitmap head_flags = context.allocate_bits(rows);
  const CompareAdjacentRows compare{columns.data(), static_cast<int>(keys.width()), head_flags.data()};
  const AdjacentRowCounts counts = dispatch_device(
      context, [&](const auto& exec) { return exec.fold_batches(rows, AdjacentRowCounts{}, compare); });
  return {counts.inversions == 0, counts.run_count, head_flags};
}

bool has_sorted_prefix(const Context& context, const Table& keys, const std::vector<int32_t>& descending) {
  return compare_adjacent_rows(context, keys, descending, least<int64_t>(keys.rows, 1 << 16)).is_sorted;
}

}  // namespace warpline::kernels
