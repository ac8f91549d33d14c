// Normalized keys with frame-of-reference bit packing: each value becomes its order-preserving unsigned key minus
// the column's minimum, in as few bits as the column's range needs.
#pragma once

#include "kernels/devices.cuh"
#include "warpline/order.hpp"

namespace warpline::kernels {

// A text column's dictionary must have distinct entries.
struct KeyColumn {
  const void* values = nullptr;
  Bits valid;
  Kind kind = Kind::int64;
  bool descending = false;

  KeyColumn() = default;
  explicit KeyColumn(const Column& column, bool is_descending = false)
      : values(column.values.as<void>()), valid(column.valid()), kind(column.type.kind), descending(is_descending) {
    if (column.is_pruned() || column.type.is_list)
      throw Error("a key must be a flat column that the plan has read()");
  }

  // All integer types except uint64 are widened to int64, so that keys of different widths can be matched.
  template <class T>
  using Scale = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, uint64_t>, int64_t, T>;

  // Returns whether the values are stored as int32, which avoids most of the arithmetic.
  WARPLINE_HD bool is_int32() const { return kind == Kind::int32 || kind == Kind::text || kind == Kind::date; }

  // Loads the values of the rows of `batch` as T or, with `previous_row`, those of the row before each. Row 0 is
  // its own predecessor.
  template <bool previous_row, class T, class Batch>
  WARPLINE_HD void load_values(const Batch& batch, T (&output)[Batch::size]) const {
    const T* typed_values = static_cast<const T*>(values);
    if (!previous_row || batch.row(0) > 0) {
      batch.load(typed_values - (previous_row ? 1 : 0), output);
      return;
    }
    all_slots<Batch>([&](int slot) {
      output[slot] = has_slot(batch.live(), slot) ? typed_values[greatest<int64_t>(batch.row(slot) - 1, 0)] : T{};
    });
  }

  // Like load_values(), but converts the values to ascending order keys.
  template <bool previous_row = false, class Batch>
  WARPLINE_HD void load(const Batch& batch, uint64_t (&keys)[Batch::size]) const {
    dispatch_storage_type(kind, [&](auto zero) {
      using T = decltype(zero);
      T loaded[Batch::size];
      load_values<previous_row>(batch, loaded);
      all_slots<Batch>([&](int slot) { keys[slot] = order_key(static_cast<Scale<T>>(loaded[slot])); });
    });
  }
};

// The bit field of one key in a packed word. A key with nulls has a second, one-bit field that sorts them last.
struct KeyField {
  KeyColumn column;
  uint64_t low = 0;
  uint64_t span = 0;  // the maximum key minus the minimum
  int shift = 0;
  int key = 0;  // the index of the key column
  bool is_null_flag = false;

  WARPLINE_HD int bits() const { return bit_width(span); }
  WARPLINE_HD bool has_int32_range() const {
    return low >= order_key(int64_t{INT32_MIN}) && low + span <= order_key(int64_t{INT32_MAX});
  }

  // ORs the codes of `keys` into `words`, and returns the mask of the keys that are in range. `Key` sets the width
  // of the arithmetic.
  template <class Batch, class Key>
  WARPLINE_HD typename Batch::Mask add_codes(const Batch& batch, Key (&keys)[Batch::size],
                                             typename Batch::Mask valid, uint64_t (&words)[Batch::size]) const {
    const auto min_key = static_cast<Key>(low), max_code = static_cast<Key>(span);
    const int bit_offset = shift;
    if (column.descending) all_slots<Batch>([&](int slot) { keys[slot] = 2 * min_key + max_code - keys[slot]; });
    if (valid != batch.live())
      all_slots<Batch>([&](int slot) { keys[slot] = has_slot(valid, slot) ? keys[slot] : min_key; });
    Key highest_code = 0;
    all_slots<Batch>([&](int slot) {
      keys[slot] -= min_key;
      highest_code = greatest(highest_code, keys[slot]);
      words[slot] |= uint64_t{keys[slot]} << bit_offset;
    });
    typename Batch::Mask out_of_range = 0;
    if (highest_code > max_code)
      all_slots<Batch>([&](int slot) { out_of_range |= Batch::bit(slot, keys[slot] > max_code); });
    return ~out_of_range;
  }
};

struct PackedKeyLayout {
  static constexpr int max_fields = 8;

  KeyField fields[max_fields];
  int count = 0;
  int bits = 0;

  // Returns whether the packed key equals the single key's own 32 bits, so that packing and unpacking are no-ops.
  bool is_identity() const {
    const KeyField& field = fields[0];
    return count == 1 && field.column.is_int32() && !field.column.descending &&
           field.column.valid.words == nullptr && field.low == order_key(int64_t{0});
  }

  // Returns the mask of the rows whose keys are all in range and not null.
  template <class Batch>
  WARPLINE_HD typename Batch::Mask pack(const Batch& batch, uint64_t (&words)[Batch::size]) const {
    auto usable = batch.live();
    all_slots<Batch>([&](int slot) { words[slot] = 0; });
    for (int i = 0; i < count; ++i) {
      const KeyField& field = fields[i];
      const auto valid = batch.load(field.column.valid);
      usable &= valid;
      if (field.is_null_flag) {
        all_slots<Batch>([&](int slot) { words[slot] |= uint64_t{!has_slot(valid, slot)} << field.shift; });
      } else if (field.column.is_int32() && field.has_int32_range()) {
        uint32_t keys[Batch::size];
        batch.load(static_cast<const uint32_t*>(field.column.values), keys);
        usable &= field.add_codes(batch, keys, valid, words);
      } else {
        uint64_t keys[Batch::size];
        field.column.load(batch, keys);
        usable &= field.add_codes(batch, keys, valid, words);
      }
    }
    return usable;
  }

  // Returns the same layout, bound to the columns of `keys` in ascending order.
  PackedKeyLayout rebind_columns(const Table& keys) const {
    PackedKeyLayout layout = *this;
    for (int i = 0; i < count; ++i) layout.fields[i].column = KeyColumn(keys.columns[fields[i].key]);
    return layout;
  }

  // Returns the largest packed key that this layout can produce.
  uint64_t get_max_key() const {
    uint64_t max_key = 0;
    for (int i = 0; i < count; ++i) max_key |= fields[i].span << fields[i].shift;
    return max_key;
  }
};

// Assigns the keys' fields to words of at most 64 bits, least significant word first. Reads each key column once to
// find its range.
std::vector<PackedKeyLayout> compute_key_layouts(const Context& context, const Table& keys,
                                                 const std::vector<int32_t>& descending, bool with_null_flags);

// Returns four bytes per row if `layout` fits 32 bits and `narrow` is set, and uint64 otherwise. The result's
// validity marks the rows whose keys are in range and not null.
Column pack_keys(const Context& context, const Table& keys, const PackedKeyLayout& layout, bool narrow = true);

// Like pack_keys(), but without validity, for a layout that has null flags.
Column pack_sort_keys(const Context& context, const Table& keys, const PackedKeyLayout& layout);

// Extracts key column `key` from the packed `words`, with the type of `prototype`. For floats, -0.0 becomes 0.0 and
// all NaNs become one canonical NaN.
Column unpack_key(const Context& context, const PackedKeyLayout& layout, int key, const Column& words,
                  const Column& prototype);

struct SortedRuns {
  bool is_sorted = true;
  int64_t run_count = 0;  // runs of equal keys
  Bitmap head_flags;      // set for the first row of each run
};
// Compares each of the first `rows` rows with its predecessor.
SortedRuns compare_adjacent_rows(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                                 int64_t rows);

// Returns whether the first 65,536 rows of `keys` are sorted, which rules out most unsorted tables.
bool has_sorted_prefix(const Context& context, const Table& keys, const std::vector<int32_t>& descending = {});

}  // namespace warpline::kernels
