// Radix-partitioned hash join: builds and probes a hash table that exceeds the GPU's cache, one partition at a
// time.
//
// Each tile of rows is sorted by partition within its own row range, which costs one coalesced pass. Then the runs
// of all tiles are visited for the first partition, then for the second, and so on, while that partition of the
// table stays in cache.
#include <cub/block/block_scan.cuh>

#include "kernels/join/join_index.cuh"

namespace warpline::kernels {
namespace {

constexpr int tile_rows = partition_tile_rows;
constexpr int block_threads = 512;
static_assert(tile_rows == block_threads * GpuBatch::size);
constexpr int max_partition_bits = 8;
constexpr int partition_slot_bits = 20;  // 16 MiB of table
constexpr int visit_threads = 256;

struct Partitions {
  int bits;
  int64_t tile_count;
  uint64_t* keys;          // sorted by partition within each tile. Rows that cannot match come last
  uint16_t* starts;        // indexed by [partition][tile]; an extra partition holds the rows that cannot match
  uint16_t* tile_indices;  // probe only: each row's index in its sorted tile
  HashEntry* entries;      // build only: the entry to store with each key
};

__global__ void __launch_bounds__(block_threads, 2)
    radix_partition_kernel(const __grid_constant__ PackedKeyLayout layout, int64_t rows, const uint32_t* values,
                           Partitions partitions) {
  using Scan = cub::BlockScan<uint32_t, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ uint64_t sorted[tile_rows];
  __shared__ uint32_t counts[block_threads];
  __shared__ typename Scan::TempStorage scan;
  const int unmatched_partition = 1 << partitions.bits;
  const int64_t first_row = int64_t{blockIdx.x} * tile_rows;
  const int64_t warp_first_row = first_row + warp_id() * GpuBatch::warp_rows;
  const GpuBatch batch(least(warp_first_row, rows), rows);
  counts[threadIdx.x] = 0;
  __syncthreads();

  uint64_t keys[GpuBatch::size];
  // The partition in the high 16 bits, and the rank within it in the low 16.
  uint32_t partition_ranks[GpuBatch::size] = {};
  const GpuBatch::Mask usable = layout.pack(batch, keys);
  batch.each([&](int slot, int64_t) {
    const uint32_t partition =
        has_slot(usable, slot) ? HashTable::hash(keys[slot]) >> (32 - partitions.bits) : unmatched_partition;
    partition_ranks[slot] = partition << 16 | atomicAdd(counts + partition, 1);
  });
  __syncthreads();
  uint32_t start = counts[threadIdx.x];
  Scan(scan).ExclusiveSum(start, start);
  counts[threadIdx.x] = start;
  if (static_cast<int>(threadIdx.x) <= unmatched_partition)
    partitions.starts[threadIdx.x * partitions.tile_count + blockIdx.x] = static_cast<uint16_t>(start);
  __syncthreads();

  const auto get_tile_index = [&](int slot) {
    return counts[partition_ranks[slot] >> 16] + (partition_ranks[slot] & 0xFFFF);
  };
  const auto write_sorted = [&](void* target, auto get_item) {
    batch.each([&](int slot, int64_t row) { sorted[get_tile_index(slot)] = get_item(slot, row); });
    __syncthreads();
    const auto count = static_cast<int>(least<int64_t>(tile_rows, rows - first_row));
    for (int i = static_cast<int>(threadIdx.x); i < count; i += block_threads)
      static_cast<uint64_t*>(target)[first_row + i] = sorted[i];
  };
  // A row that cannot match gets a zero, which also reads as an empty HashEntry.
  write_sorted(partitions.keys, [&](int slot, int64_t) { return has_slot(usable, slot) ? keys[slot] : 0; });
  if (partitions.entries == nullptr) {
    batch.each(
        [&](int slot, int64_t row) { partitions.tile_indices[row] = static_cast<uint16_t>(get_tile_index(slot)); });
    return;
  }
  __syncthreads();
  write_sorted(partitions.entries,
               [&](int, int64_t row) { return bit_cast<uint64_t>(HashEntry::from_row(row, values)); });
}

// A warp processes one partition's runs in this many adjacent tiles as a single run.
constexpr int tiles_per_warp = 4;

template <class Visit>
__global__ void __launch_bounds__(visit_threads, 5)
    visit_partitions_kernel(Partitions partitions, uint32_t warps_per_partition, Visit visit) {
  const uint32_t warp = blockIdx.x * (visit_threads / warp_size) + warp_id(),
                 partition = warp / warps_per_partition;
  if (partition >> partitions.bits != 0 || visit.is_done()) return;
  const int64_t first_tile = int64_t{warp - partition * warps_per_partition} * tiles_per_warp;
  int shift[tiles_per_warp], ends[tiles_per_warp], total = 0;
  WARPLINE_UNROLL
  for (int t = 0; t < tiles_per_warp; ++t) {
    const uint16_t* start =
        partitions.starts + partition * partitions.tile_count + least(first_tile + t, partitions.tile_count - 1);
    shift[t] = t * tile_rows + start[0] - total;
    total += first_tile + t < partitions.tile_count ? start[partitions.tile_count] - start[0] : 0;
    ends[t] = total;
  }
  for (int first = lane_id(); first < total; first += Visit::loads_in_flight * warp_size) {
    int offsets[Visit::loads_in_flight];
    WARPLINE_UNROLL
    for (int k = 0; k < Visit::loads_in_flight; ++k) {
      const int i = first + k * warp_size;
      offsets[k] = -1;
      WARPLINE_UNROLL
      for (int t = tiles_per_warp - 1; t >= 0; --t) offsets[k] = i < ends[t] ? i + shift[t] : offsets[k];
    }
    if (!visit(partitions, first_tile * tile_rows, offsets)) return;
  }
}

// Stops at the first duplicate key, since a frequent key would cause contention.
struct BuildVisitor {
  static constexpr int loads_in_flight = 1;

  HashTable table;
  const uint64_t* keys;
  volatile uint32_t* duplicate_flag;

  __device__ bool is_done() const { return *duplicate_flag != 0; }
  __device__ bool operator()(const Partitions& partitions, int64_t base,
                             const int (&offsets)[loads_in_flight]) const {
    const bool is_new =
        table.insert(partitions.keys[base + offsets[0]], partitions.entries[base + offsets[0]], keys);
    if (!is_new) *duplicate_flag = 1;
    return is_new;
  }
};

// Overwrites each key with its HashEntry from the table.
struct ProbeVisitor {
  static constexpr int loads_in_flight = 3;

  HashTable table;

  __device__ bool is_done() const { return false; }
  __device__ bool operator()(const Partitions& partitions, int64_t base,
                             const int (&offsets)[loads_in_flight]) const {
    auto* run = reinterpret_cast<unsigned long long*>(partitions.keys + base);
    uint64_t keys[loads_in_flight];
    HashEntry found[loads_in_flight];
    uint32_t live = 0;
    WARPLINE_UNROLL
    for (int k = 0; k < loads_in_flight; ++k) {
      keys[k] = offsets[k] >= 0 ? __ldcs(run + offsets[k]) : 0;
      live |= uint32_t{offsets[k] >= 0} << k;
    }
    table.find_interleaved<loads_in_flight>(keys, 0, live, found);
    WARPLINE_UNROLL
    for (int k = 0; k < loads_in_flight; ++k) {
      if (offsets[k] >= 0) __stcs(run + offsets[k], bit_cast<unsigned long long>(found[k]));
    }
    return true;
  }
};

template <class Visit>
Array<uint64_t> visit_partitions(const Gpu& gpu, const HashTable& table, const PackedKeyLayout& layout,
                                 int64_t rows, const uint32_t* values, uint16_t* tile_indices, HashEntry* entries,
                                 const Visit& visit) {
  const int bits = std::clamp(table.bits - partition_slot_bits, 1, max_partition_bits);
  const int64_t tile_count = ceil_div(rows, tile_rows), warps_per_partition = ceil_div(tile_count, tiles_per_warp);
  const Array<uint64_t> keys = gpu.allocate<uint64_t>(rows);
  const Array<uint16_t> starts = gpu.allocate<uint16_t>(((1 << bits) + 1) * tile_count);
  const Partitions partitions{bits, tile_count, keys.data(), starts.data(), tile_indices, entries};
  gpu.launch(radix_partition_kernel, {tile_count, block_threads}, layout, rows, values, partitions);
  gpu.launch(visit_partitions_kernel<Visit>,
             {ceil_div(warps_per_partition << bits, visit_threads / warp_size), visit_threads}, partitions,
             static_cast<uint32_t>(warps_per_partition), visit);
  return keys;
}

}  // namespace

bool build_partitioned(const Gpu& gpu, const HashTable& table, const PackedKeyLayout& layout, const Column& keys,
                       const uint32_t* values) {
  const Array<uint32_t> duplicate_flag = gpu.zeros<uint32_t>(1);
  const Array<HashEntry> entries = gpu.allocate<HashEntry>(keys.rows);
  visit_partitions(gpu, table, layout, keys.rows, values, nullptr, entries.data(),
                   BuildVisitor{table, keys.values.as<uint64_t>(), duplicate_flag.data()});
  return gpu.download(duplicate_flag.data()) == 0;
}

JoinIndex probe_partitioned(const Gpu& gpu, const HashTable& table, const PackedKeyLayout& layout, int64_t rows) {
  const Array<uint16_t> tile_indices = gpu.allocate<uint16_t>(rows);
  const Array<uint64_t> results =
      visit_partitions(gpu, table, layout, rows, nullptr, tile_indices.data(), nullptr, ProbeVisitor{table});
  Probe probe;
  probe.method = Probe::Method::partitioned;
  probe.entries = results.as<HashEntry>();
  probe.tile_indices = tile_indices.data();
  return {probe, {results, tile_indices}};
}

}  // namespace warpline::kernels
