// Join index: finds the keys of probe rows among the distinct keys of a lookup table (the build side).
//
// Keys are packed into one word using the lookup's ranges, so the probe side is read only once, and packed keys are
// equal only if the keys are. The method depends on the data:
//   dense        the key range is small: direct addressing into an array
//   merge        both sides are sorted: a radix directory narrows each binary search to a few adjacent keys
//   hash         open addressing with linear probing; a 16-byte slot holds the key, its row and a four-byte value
//   partitioned  the hash table exceeds the GPU's cache, so it was probed in advance, one radix partition at a time
#pragma once

#include "kernels/sort/packed_keys.cuh"

namespace warpline::kernels {

// An empty entry is all zeros, so no key value is reserved as a sentinel.
struct alignas(8) HashEntry {
  uint32_t row_plus_one;
  uint32_t value;

  static WARPLINE_HD HashEntry from_row(int64_t row, const uint32_t* values) {
    return {static_cast<uint32_t>(row + 1), values != nullptr ? values[row] : 0};
  }
};

struct alignas(16) HashSlot {
  uint64_t key;
  HashEntry entry;
};

struct HashTable {
  HashSlot* slots = nullptr;
  int bits = 0;

  static WARPLINE_HD uint32_t hash(uint64_t key) {
    // Two rounds of multiply and XOR in 32 bits, since the GPU has no 64-bit multiplier.
    const uint64_t mixed = uint64_t{static_cast<uint32_t>(key)} * 0x9E3779B1U + key;
    const uint64_t remixed =
        uint64_t{static_cast<uint32_t>(mixed >> 32) ^ 0x7FEB352DU} * 0x85EBCA6BU + static_cast<uint32_t>(key);
    return (static_cast<uint32_t>(remixed) ^ static_cast<uint32_t>(remixed >> 32)) * 0xC2B2AE35U;
  }
  WARPLINE_HD uint32_t get_bucket(uint64_t key) const { return hash(key) >> (32 - bits); }
  WARPLINE_HD uint32_t get_next_bucket(uint32_t bucket) const { return (bucket + 1) & (UINT32_MAX >> (32 - bits)); }

  // A GPU thread looks up its `usable` keys a few at a time, to keep them in registers.
  WARPLINE_HD void find(const uint64_t (&keys)[GpuBatch::size], GpuBatch::Mask usable,
                        HashEntry (&results)[GpuBatch::size]) const {
    constexpr int loads_in_flight = 4;
    WARPLINE_UNROLL
    for (int first = 0; first < GpuBatch::size; first += loads_in_flight)
      find_interleaved<loads_in_flight>(
          keys, first, static_cast<uint32_t>((usable >> first) & low_bits(loads_in_flight)), results);
  }

  // The CPU keeps a list of the unfinished searches, since a branch per search would often be mispredicted.
  WARPLINE_HD void find(const uint64_t (&keys)[CpuBatch::size], CpuBatch::Mask usable,
                        HashEntry (&results)[CpuBatch::size]) const {
    struct Search {
      uint32_t slot, bucket;
    } searches[CpuBatch::size];
    int count = 0;
    for (uint32_t slot = 0; slot < CpuBatch::size; ++slot) {
      results[slot] = {};
      searches[count] = {slot, get_bucket(keys[slot])};
#ifndef __CUDA_ARCH__
      __builtin_prefetch(slots + searches[count].bucket);
#endif
      count += int{has_slot(usable, static_cast<int>(slot))};
    }
    while (count > 0) {
      int remaining = 0;
      for (int i = 0; i < count; ++i) {
        const auto [slot, bucket] = searches[i];
        const HashSlot candidate = slots[bucket];
        const bool is_equal = candidate.key == keys[slot];
        results[slot] = bit_cast<HashEntry>(bit_cast<uint64_t>(candidate.entry) * uint64_t{is_equal});
        searches[remaining] = {slot, get_next_bucket(bucket)};
        remaining += int{candidate.entry.row_plus_one != 0} & int{!is_equal};
      }
      count = remaining;
    }
  }

  // Looks up keys[first + i] for each set bit i of `pending`. The searches are interleaved, so that their loads
  // overlap.
  template <int count, int size>
  WARPLINE_HD void find_interleaved(const uint64_t (&keys)[size], int first, uint32_t pending,
                                    HashEntry (&results)[size]) const {
    uint32_t buckets[count];
    WARPLINE_UNROLL
    for (int i = 0; i < count; ++i) {
      buckets[i] = get_bucket(keys[first + i]);
      results[first + i] = {};
    }
    while (pending != 0) {
      HashSlot candidate[count];
      WARPLINE_UNROLL
      for (int i = 0; i < count; ++i) candidate[i] = has_slot(pending, i) ? slots[buckets[i]] : HashSlot{};
      pending = 0;
      WARPLINE_UNROLL
      for (int i = 0; i < count; ++i) {
        const bool is_occupied = candidate[i].entry.row_plus_one != 0,
                   is_equal = candidate[i].key == keys[first + i];
        if (is_occupied && is_equal) results[first + i] = candidate[i].entry;
        pending |= uint32_t{is_occupied && !is_equal} << i;
        buckets[i] = get_next_bucket(buckets[i]);
      }
    }
  }

  // Returns false if `key` is already present. An occupied slot's key may not be written yet, in which case it is
  // read from `build_keys`.
  WARPLINE_HD bool insert(uint64_t key, HashEntry entry, const uint64_t* build_keys) const {
    for (uint32_t bucket = get_bucket(key);; bucket = get_next_bucket(bucket)) {
      const auto existing = bit_cast<HashEntry>(
          atomic_swap_if(reinterpret_cast<uint64_t*>(&slots[bucket].entry), 0, bit_cast<uint64_t>(entry)));
      if (existing.row_plus_one == 0) {
        slots[bucket].key = key;
        return true;
      }
      const uint64_t stored_key = *static_cast<volatile uint64_t*>(&slots[bucket].key);
      if ((stored_key != 0 ? stored_key : build_keys[existing.row_plus_one - 1]) == key) return false;
    }
  }
};

inline constexpr int partition_tile_rows = 4096;

struct Probe {
  enum class Method : uint8_t { dense, merge, hash, partitioned };

  Method method = Method::dense;
  PackedKeyLayout layout;                  // bound to the probe side's columns
  const HashEntry* entries = nullptr;      // dense: indexed by key. partitioned: in each tile's partitioned order
  const uint16_t* tile_indices = nullptr;  // partitioned: each row's index within its tile
  HashTable table;
  const uint64_t* sorted_keys = nullptr;  // merge: ascending
  const uint32_t* directory = nullptr;    // merge: the first key whose high bits are at least the bucket's index
  int directory_shift = 0;
  const uint32_t* values = nullptr;  // merge: the source of HashEntry::value

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, HashEntry (&results)[Batch::size]) const {
    if (method == Method::partitioned) {
      const HashEntry* tile = entries + batch.row(0) / partition_tile_rows * partition_tile_rows;
      uint16_t indices[Batch::size];
      batch.load(tile_indices, indices);
      all_slots<Batch>(
          [&](int slot) { results[slot] = has_slot(batch.live(), slot) ? tile[indices[slot]] : HashEntry{}; });
      return;
    }
    uint64_t keys[Batch::size];
    const auto usable = layout.pack(batch, keys);
    if (method == Method::hash) {
      table.find(keys, usable, results);
    } else if (method == Method::dense) {
      all_slots<Batch>(
          [&](int slot) { results[slot] = has_slot(usable, slot) ? entries[keys[slot]] : HashEntry{}; });
    } else {
      all_slots<Batch>([&](int slot) { keys[slot] = has_slot(usable, slot) ? keys[slot] : 0; });
      search_sorted(keys, results);
      all_slots<Batch>(
          [&](int slot) { results[slot].row_plus_one = has_slot(usable, slot) ? results[slot].row_plus_one : 0; });
    }
  }

 private:
  // Interleaves a thread's binary searches, so that their loads overlap.
  template <int size>
  WARPLINE_HD void search_sorted(const uint64_t (&keys)[size], HashEntry (&results)[size]) const {
    uint32_t low[size], high[size], range_length_bits = 0;
    WARPLINE_UNROLL
    for (int i = 0; i < size; ++i) {
      const uint32_t* bucket = directory + (keys[i] >> directory_shift);
      low[i] = bucket[0];
      high[i] = bucket[1];
    }
    WARPLINE_UNROLL
    for (int i = 0; i < size; ++i) range_length_bits |= high[i] - low[i];
    // Ends with low[i] just past the last sorted key that is not greater than keys[i].
    for (uint32_t step = range_length_bits == 0 ? 0 : 1U << (bit_width(range_length_bits) - 1); step > 0;
         step /= 2) {
      WARPLINE_UNROLL
      for (int i = 0; i < size; ++i) {
        const bool is_in_range = step <= high[i] - low[i];
        low[i] += int{is_in_range} & int{sorted_keys[is_in_range ? low[i] + step - 1 : 0] <= keys[i]} ? step : 0;
      }
    }
    WARPLINE_UNROLL
    for (int i = 0; i < size; ++i) {
      const uint32_t row = low[i] - (low[i] > 0 ? 1 : 0);
      results[i] = {sorted_keys[row] == keys[i] ? low[i] : 0, values != nullptr ? values[row] : 0};
    }
  }
};

// Owns the buffers that `probe` points to.
struct JoinIndex {
  Probe probe;
  std::vector<Buffer> buffers;
};

// Returns nullopt if `lookup` has a duplicate key. The keys of both sides must be comparable and fit one word, and
// `layout` is that of `lookup`. `values`, if not null, has four bytes per lookup row, which probes return in
// HashEntry::value.
std::optional<JoinIndex> build_join_index(const Context& context, const Table& keys, const Table& lookup,
                                          const PackedKeyLayout& layout, const uint32_t* values);

// Build and probe for a hash table that exceeds the GPU's cache. See radix_partition.cu.
bool build_partitioned(const Gpu& gpu, const HashTable& table, const PackedKeyLayout& layout,
                       const Column& packed_keys, const uint32_t* values);
JoinIndex probe_partitioned(const Gpu& gpu, const HashTable& table, const PackedKeyLayout& layout, int64_t rows);

// The keys of both join sides, converted to the form that build_join_index() requires.
class JoinKeys {
 public:
  JoinKeys(const Context& context, Table keys, Table lookup);

  // If the lookup has a duplicate key, groups its `payload` columns into `groups` and indexes the groups.
  JoinIndex build_index(const uint32_t* values, const Table& payload, bool with_order,
                        std::optional<Grouping>& groups) const;

 private:
  Context context_;
  Table keys_, lookup_;
  PackedKeyLayout layout_;
};

// Returns an int32 column with each row's matching lookup row, or null if it has none.
Column find_matching_rows(const Context& context, const Probe& probe, int64_t rows);

}  // namespace warpline::kernels
