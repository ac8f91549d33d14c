// Key factorization by sampling. A sample contains the keys of most rows, so only the sample and the rows whose
// keys it misses are sorted.
#include "kernels/aggregate/factorize_keys.cuh"

namespace warpline::kernels {
namespace {

// Selects one row per stride at a jittered offset, so that periodic keys are all sampled.
struct JitteredSampleRow {
  int64_t stride;

  WARPLINE_HD int64_t operator()(int64_t i) const {
    const uint64_t fraction = static_cast<uint64_t>(i) * 0x9E3779B97F4A7C15;
    return i * stride + static_cast<int64_t>(multiply_high(fraction, static_cast<uint64_t>(stride)));
  }
};

struct RemapSlot {
  View<int32_t> sample_slots;
  RankFinder missed;
  const int32_t *sampled_key_slots, *missed_row_slots;

  WARPLINE_HD int32_t operator()(int64_t row) const {
    return sample_slots.valid[row] ? sampled_key_slots[sample_slots[row]] : missed_row_slots[missed.before(row)];
  }
};

template <class Exec>
std::optional<Table> sample_distinct_keys(const Exec& exec, const Table& keys, const PackedKeyLayout& layout,
                                          int64_t max_distinct_keys) {
  constexpr int64_t min_rows = Exec::is_gpu ? 1 << 22 : 1 << 14;
  constexpr int64_t min_stride = 32, max_sample_rows = 1 << 20, min_rows_per_key = 8;
  if (keys.rows < min_rows) return std::nullopt;
  const int64_t stride = greatest(min_stride, keys.rows / max_sample_rows);
  const Table sample = kernels::take(exec, keys, exec.tabulate(keys.rows / stride, JitteredSampleRow{stride}));
  const Table packed_keys =
      get_distinct_rows(exec, Table("word", pack_sort_keys(exec, sample, layout.rebind_columns(sample))));
  return packed_keys.rows <= least(max_distinct_keys, sample.rows / min_rows_per_key) ? std::optional(packed_keys)
                                                                                      : std::nullopt;
}

template <class Exec>
std::optional<FactorizedKeys> factorize_from_sample(const Exec& exec, const Table& packed_keys,
                                                    const Table& sampled_keys, int64_t max_distinct_keys) {
  Column sample_slots = kernels::match(exec, packed_keys, sampled_keys).positions;
  const int64_t missed_count = packed_keys.rows - count_set(exec, sample_slots.validity, packed_keys.rows);
  if (missed_count == 0) {
    sample_slots.validity = {};
    return FactorizedKeys{sampled_keys.columns[0], sample_slots};
  }
  if (missed_count > least<int64_t>(packed_keys.rows / 4, INT32_MAX / 2)) return std::nullopt;
  const Bitmap is_missed = exec.bitmap(packed_keys.rows, IsClear{sample_slots.valid()});
  const Table missed = kernels::keep(exec, packed_keys, is_missed);
  const Table all_keys = get_distinct_rows(exec, kernels::concat(exec, {sampled_keys, missed}));
  if (all_keys.rows > max_distinct_keys) return std::nullopt;
  const Column sampled_matches = kernels::match(exec, sampled_keys, all_keys).positions,
               missed_matches = kernels::match(exec, missed, all_keys).positions;
  const RankIndex ranks(exec, is_missed, packed_keys.rows);
  const RemapSlot remap_slot{sample_slots.view<int32_t>(), ranks.finder(), sampled_matches.values.as<int32_t>(),
                             missed_matches.values.as<int32_t>()};
  return FactorizedKeys{all_keys.columns[0], exec.tabulate(packed_keys.rows, remap_slot)};
}

}  // namespace

std::optional<FactorizedKeys> factorize_keys(const Context& context, const Table& keys,
                                             const PackedKeyLayout& layout, int64_t max_distinct_keys) {
  return dispatch_device(context, [&](const auto& exec) -> std::optional<FactorizedKeys> {
    const std::optional<Table> sampled_keys = sample_distinct_keys(exec, keys, layout, max_distinct_keys);
    if (!sampled_keys) return std::nullopt;
    return factorize_from_sample(exec, Table("word", pack_sort_keys(exec, keys, layout)), *sampled_keys,
                                 max_distinct_keys);
  });
}

}  // namespace warpline::kernels
