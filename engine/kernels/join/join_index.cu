// Builds a join index: a direct-address table, a sorted array with a radix directory, or a hash table with open
// addressing and linear probing.
#include "kernels/join/join_index.cuh"

namespace warpline::kernels {
namespace {

using Method = Probe::Method;

// Flags a duplicate key, and stops soon after any thread has flagged one, since a frequent key would cause
// contention.
template <class Insert>
struct InsertRows {
  Insert insert;
  View<uint64_t> packed_keys;
  const uint32_t* values;
  uint32_t* duplicate_flag;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    if (*static_cast<volatile uint32_t*>(duplicate_flag) != 0) return;
    bool all_inserted = true;
    batch.each([&](int, int64_t row) {
      if (all_inserted && packed_keys.valid[row])
        all_inserted = insert(packed_keys[row], HashEntry::from_row(row, values), packed_keys.values);
    });
    if (!all_inserted) *static_cast<volatile uint32_t*>(duplicate_flag) = 1;
  }
};

struct InsertDense {
  HashEntry* entries;

  WARPLINE_HD bool operator()(uint64_t key, HashEntry entry, const uint64_t*) const {
    return atomic_swap_if(reinterpret_cast<uint64_t*>(entries + key), 0, bit_cast<uint64_t>(entry)) == 0;
  }
};

struct InsertHashed {
  HashTable table;

  WARPLINE_HD bool operator()(uint64_t key, HashEntry entry, const uint64_t* packed_keys) const {
    return table.insert(key, entry, packed_keys);
  }
};

template <class Exec, class Insert>
bool insert_all(const Exec& exec, const Insert& insert, const Column& packed_keys, const uint32_t* values) {
  const Array<uint32_t> duplicate_flag = exec.template zeros<uint32_t>(1);
  exec.for_each_batch(packed_keys.rows,
                      InsertRows<Insert>{insert, packed_keys.view<uint64_t>(), values, duplicate_flag.data()});
  return exec.download(duplicate_flag.data()) == 0;
}

// Each key fills the directory buckets between its predecessor's and its own. SearchRemainingBuckets fills wide
// gaps by binary search.
struct FillDirectory {
  struct OrderViolations {
    bool has_inversion = false, has_duplicate = false;

    WARPLINE_HD void merge(const OrderViolations& other) {
      has_inversion |= other.has_inversion;
      has_duplicate |= other.has_duplicate;
    }
  };
  static constexpr uint64_t max_buckets_per_key = 16;

  KeyColumn packed_keys;
  int shift;
  uint32_t* directory;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, OrderViolations& violations) const {
    uint64_t current[Batch::size], previous[Batch::size];
    packed_keys.load_values<false>(batch, current);
    packed_keys.load_values<true>(batch, previous);
    batch.each([&](int slot, int64_t row) {
      violations.merge({current[slot] < previous[slot], row > 0 && current[slot] == previous[slot]});
      const uint64_t bucket = current[slot] >> shift, gap = bucket - (previous[slot] >> shift);
      for (uint64_t distance = 0; distance < least(gap, max_buckets_per_key) && distance <= bucket; ++distance)
        directory[bucket - distance] = static_cast<uint32_t>(row);
    });
  }
};

struct SearchRemainingBuckets {
  const uint64_t* packed_keys;
  uint32_t count;
  int shift;
  uint32_t* directory;

  WARPLINE_HD void operator()(int64_t bucket) const {
    if (directory[bucket] != UINT32_MAX) return;
    directory[bucket] = first_where(uint32_t{0}, count, [&](uint32_t row) {
      return packed_keys[row] >> shift >= static_cast<uint64_t>(bucket);
    });
  }
};

// Returns nullopt unless `packed_keys` is strictly ascending; `violations` then gives the reason.
template <class Exec>
std::optional<JoinIndex> build_sorted_index(const Exec& exec, Probe probe, const Column& packed_keys,
                                            const uint32_t* values, FillDirectory::OrderViolations& violations) {
  probe.method = Method::merge;
  probe.sorted_keys = packed_keys.values.as<uint64_t>();
  probe.values = values;
  probe.directory_shift =
      std::clamp(probe.layout.bits - bit_width(static_cast<uint64_t>(packed_keys.rows)) + 1, 0, 63);
  const auto bucket_count = static_cast<int64_t>(probe.layout.get_max_key() >> probe.directory_shift) + 1;
  const Array<uint32_t> directory = exec.template filled<uint32_t>(bucket_count + 1, 0xFF);
  probe.directory = directory.data();
  violations = exec.fold_batches(packed_keys.rows, violations,
                                 FillDirectory{KeyColumn(packed_keys), probe.directory_shift, directory.data()});
  if (violations.has_inversion || violations.has_duplicate) return std::nullopt;
  exec.for_each(bucket_count + 1, SearchRemainingBuckets{probe.sorted_keys, static_cast<uint32_t>(packed_keys.rows),
                                                         probe.directory_shift, directory.data()});
  return JoinIndex{probe, {packed_keys.values, directory}};
}

template <class Exec>
std::optional<JoinIndex> build_hash_index(const Exec& exec, Probe probe, const PackedKeyLayout& layout,
                                          const Column& packed_keys, const uint32_t* values,
                                          int64_t probe_row_count) {
  // A small table gets a low load factor, so that nearly every probe ends at its first slot.
  constexpr int max_sparse_table_bits = Exec::is_gpu ? 19 : 15;
  const int min_table_bits = bit_width(static_cast<uint64_t>(packed_keys.rows + packed_keys.rows / 2 + 1));
  probe.method = Method::hash;
  probe.table.bits = greatest(min_table_bits, least(min_table_bits + 2, max_sparse_table_bits));
  const Array<HashSlot> slots = exec.template zeros<HashSlot>(int64_t{1} << probe.table.bits);
  probe.table.slots = slots.data();
  if constexpr (Exec::is_gpu) {
    if (slots.bytes() > 2 * int64_t{exec.attribute(cudaDevAttrL2CacheSize)}) {
      if (!build_partitioned(exec, probe.table, layout, packed_keys, values)) return std::nullopt;
      return probe_partitioned(exec, probe.table, probe.layout, probe_row_count);
    }
  }
  return insert_all(exec, InsertHashed{probe.table}, packed_keys, values) ? std::optional(JoinIndex{probe, {slots}})
                                                                          : std::nullopt;
}

struct StoreMatches {
  static constexpr int resident_blocks = 3;
  Probe probe;
  int32_t* rows;
  uint64_t* validity;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    HashEntry found[Batch::size];
    probe(batch, found);
    typename Batch::Mask matched = 0;
    batch.each([&](int slot, int64_t row) {
      rows[row] = static_cast<int32_t>(found[slot].row_plus_one) - 1;
      matched |= Batch::bit(slot, found[slot].row_plus_one != 0);
    });
    batch.store(validity, matched);
  }
};

}  // namespace

std::optional<JoinIndex> build_join_index(const Context& context, const Table& keys, const Table& lookup,
                                          const PackedKeyLayout& layout, const uint32_t* values) {
  Probe probe;
  probe.layout = layout.rebind_columns(keys);
  const Column packed_keys = pack_keys(context, lookup, layout, false);
  return dispatch_device(context, [&](const auto& exec) -> std::optional<JoinIndex> {
    constexpr int64_t max_cached_rows = 1 << 18;
    const bool is_dense =
        layout.get_max_key() <
        static_cast<uint64_t>(greatest<int64_t>(4 * lookup.rows, least<int64_t>(keys.rows, 1 << 20)) + 1);
    if (!is_dense && lookup.rows > max_cached_rows && !packed_keys.validity && has_sorted_prefix(exec, lookup) &&
        has_sorted_prefix(exec, keys)) {
      FillDirectory::OrderViolations violations;
      if (std::optional<JoinIndex> index = build_sorted_index(exec, probe, packed_keys, values, violations);
          index || violations.has_duplicate)
        return index;
    }
    if (!is_dense) return build_hash_index(exec, probe, layout, packed_keys, values, keys.rows);
    const Array<HashEntry> entries = exec.template zeros<HashEntry>(static_cast<int64_t>(layout.get_max_key()) + 1);
    probe.entries = entries.data();
    return insert_all(exec, InsertDense{entries.data()}, packed_keys, values)
               ? std::optional(JoinIndex{probe, {entries}})
               : std::nullopt;
  });
}

Column find_matching_rows(const Context& context, const Probe& probe, int64_t rows) {
  Column matches(Kind::int32, rows, context.allocate<int32_t>(rows), context.allocate_bits(rows));
  dispatch_device(context, [&](const auto& exec) {
    exec.for_each_batch(rows, StoreMatches{probe, matches.values.as<int32_t>(), matches.validity.as<uint64_t>()});
  });
  return matches;
}

}  // namespace warpline::kernels
