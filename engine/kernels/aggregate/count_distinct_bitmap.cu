// Bitmap-based distinct count, without a sort: each list has one bit for every possible value of the column.
#include "kernels/aggregate/factorize_keys.cuh"
#include "kernels/aggregate/reduce.hpp"

namespace warpline::kernels {
namespace {

struct SetValueBits {
  PackedKeyLayout layout;
  Indices list_indices;  // null if there is only one list
  int64_t bits_per_list;
  uint64_t* bitmap;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    uint64_t codes[Batch::size];
    const auto valid = layout.pack(batch, codes);
    batch.each([&](int slot, int64_t element) {
      if (!has_slot(valid, slot)) return;
      const int64_t list = list_indices.data != nullptr ? list_indices[element] : 0;
      set_shared_bit(bitmap, list * bits_per_list + static_cast<int64_t>(codes[slot]));
    });
  }
};

struct CountSetBits {
  RankFinder bitmap;
  int64_t bits_per_list;

  WARPLINE_HD int64_t operator()(int64_t list) const {
    return bitmap.count(list * bits_per_list, (list + 1) * bits_per_list);
  }
};

PackedKeyLayout make_slot_layout(const Column& slots, int64_t slot_count) {
  const KeyField field{KeyColumn(slots), order_key(int64_t{0}), static_cast<uint64_t>(slot_count - 1)};
  return {{field}, 1, field.bits()};
}

Column count_with_bitmap(const Context& context, const Column& lists, const PackedKeyLayout& layout) {
  const auto bits_per_list = static_cast<int64_t>(layout.get_max_key()) + 1;
  const Bitmap bitmap = context.filled_bits(lists.rows * bits_per_list, false);
  return dispatch_device(context, [&](const auto& exec) {
    const Column list_indices = lists.rows > 1 ? rows_of_elements(exec, lists.segments()) : Column();
    exec.for_each_batch(lists.size, SetValueBits{layout, list_indices.indices(), bits_per_list, bitmap.data()});
    const RankIndex ranks(exec, bitmap, lists.rows * bits_per_list);
    return exec.tabulate(lists.rows, CountSetBits{ranks.finder(), bits_per_list});
  });
}

}  // namespace

std::optional<Column> count_distinct_bitmap(const Context& context, const Column& lists, const Column& keys) {
  // These limits keep the bitmap smaller than a sort's memory, and one list's bits within the cache.
  constexpr int64_t bits_per_value = 16, max_cached_bits = 1 << 27;
  const int64_t max_bits = least(max_cached_bits, bits_per_value * lists.size / greatest<int64_t>(lists.rows, 1));
  const Table table("value", keys);
  const PackedKeyLayout layout = compute_key_layouts(context, table, {}, false)[0];
  if (layout.get_max_key() < static_cast<uint64_t>(max_bits)) return count_with_bitmap(context, lists, layout);
  std::optional<FactorizedKeys> factorized = factorize_keys(context, table, layout, max_bits);
  if (!factorized) return std::nullopt;
  factorized->slots.validity = keys.validity;
  return count_with_bitmap(context, lists, make_slot_layout(factorized->slots, factorized->distinct_keys.rows));
}

}  // namespace warpline::kernels
