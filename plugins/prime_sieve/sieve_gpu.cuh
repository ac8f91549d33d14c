// The GPU backend of the segmented sieve of Eratosthenes: the functions documented in sieve_cpu.hpp, and their
// kernels.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "prime_counter.hpp"
#include "segment_kernel.cuh"
#include "strategy.hpp"

namespace warpline::primes {

inline constexpr int block_threads = 256;
inline constexpr int block_warps = block_threads / warp_size;

__device__ inline int64_t global_warp_id() { return int64_t{blockIdx.x} * block_warps + warp_id(); }

inline DeviceModel make_device_model(const Gpu& gpu) {
  constexpr int tile_bytes = sizeof(BitTile);
  const int64_t shared_bytes = gpu.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / tile_bytes * tile_bytes;
  // A large L2 has two partitions that duplicate each other's lines, and the sieving primes also stream through it.
  const int64_t cached_bytes = int64_t{gpu.attribute(cudaDevAttrL2CacheSize)} * 2 / 5;
  return {.worker_count = gpu.multiprocessors(),
          .segment_bits = 8 * shared_bytes,
          .sweep_worker_count = 1,
          .sweep_bits = 8 * greatest(cached_bytes, shared_bytes),
          .max_slab_seconds = 0.5 * gpu.multiprocessors()};
}

// Each thread marks one large prime in `span` of the rows [first_row, end_row). These spans together fit in L2,
// which serves the atomics.
__global__ void __launch_bounds__(block_threads)
    sweep_large_primes_kernel(Slab slab, int64_t first_row, int64_t end_row, RowSpan span,
                              const __grid_constant__ SievingPrimes primes) {
  const int index = primes.first_large + static_cast<int>(blockIdx.x * block_threads + threadIdx.x);
  if (index >= primes.count) return;
  const SievingPrime sieving{__ldcs(primes.primes + index), __ldcs(primes.word_inverses + index),
                             __ldcs(primes.wheel_factors + index)};
  if (sieving.prime > slab.get_sqrt_bound(span.end_column())) return;
  const auto bits = static_cast<uint32_t>(span.words * word_bits);
  const uint32_t stride = least(sieving.prime, bits);  // clamped so that `column` cannot overflow
  for (int64_t row = first_row; row < end_row; ++row) {
    uint32_t* words = slab.get_row_data(row) + span.first_word;
    for (uint32_t column = sieving.find_first_multiple(slab.get_number(row, span.first_column())); column < bits;
         column += stride) {
      atomicOr(words + column / word_bits, 1U << column % word_bits);
    }
  }
}

inline void sweep_large_primes(const Gpu& gpu, const Slab& slab, const SlabShape& shape,
                               const SievingPrimes& primes) {
  check_cuda(cudaMemsetAsync(slab.words, 0, static_cast<size_t>(slab.size()) * sizeof(uint32_t), gpu.stream()));
  const RowPartition sweeps(slab, shape.sweep_words);
  const int64_t rows_per_launch =
      greatest<int64_t>(make_device_model(gpu).sweep_bits / word_bits / sweeps.max_span_words(), 1);
  const Grid grid{ceil_div(primes.count - primes.first_large, block_threads), block_threads};
  for (int64_t first = 0; first < sweeps.count(); first += slab.rows) {
    for (int64_t row = 0; row < slab.rows; row += rows_per_launch) {
      gpu.launch(sweep_large_primes_kernel, grid, slab, row, least(row + rows_per_launch, slab.rows), sweeps[first],
                 primes);
    }
  }
}

inline void sieve_slab(const Gpu& gpu, const Slab& slab, const SlabShape& shape, SievingPrimes primes) {
  constexpr int min_multiples_per_warp = 128;
  constexpr int min_words_per_thread = 16;
  if (primes.has_large_primes()) sweep_large_primes(gpu, slab, shape, primes);

  const RowPartition segments(slab, shape.segment_words);
  const int tile_count = ceil_div(segments.max_span_words(), warp_size);
  const int threads = least(ceil_div(tile_count, min_words_per_thread) * warp_size, max_segment_threads);
  for (PreSievePattern& pattern : primes.patterns) pattern = pattern.with_word_stride(threads);
  const double max_warp_prime = 1.0 * segments.max_span_words() * word_bits / min_multiples_per_warp;
  const int warp_prime_count = least(static_cast<int>(estimate_primes_below(max_warp_prime)), primes.first_large);
  gpu.launch(sieve_segments_kernel, {segments.count(), threads, static_cast<size_t>(tile_count) * sizeof(BitTile)},
             slab, segments, primes, warp_prime_count);
}

// One warp per span.
__global__ void __launch_bounds__(block_threads)
    count_primes_kernel(Slab slab, bool by_class, RowPartition partition, PrimeCounter counter) {
  if (global_warp_id() >= partition.count()) return;
  PartialCount partial_count = counter.count<warp_size>(slab, by_class, partition[global_warp_id()], lane_id());
  if (__all_sync(full_warp, partial_count.cell == shuffle(partial_count.cell, 0))) {
    const uint32_t warp_total = __reduce_add_sync(full_warp, partial_count.primes);
    partial_count.primes = lane_id() == 0 ? warp_total : 0;
  }
  counter.add(partial_count);
}

inline void count_primes(const Gpu& gpu, const Slab& slab, bool by_class, const PrimeCounter& counter) {
  const RowPartition partition(slab, PrimeCounter::span_words);
  gpu.launch(count_primes_kernel, {ceil_div<int64_t>(partition.count(), block_warps), block_threads}, slab,
             by_class, partition, counter);
}

// Warp-level stream compaction. Each warp writes the primes of `columns_per_warp` columns, 32 words at a time. Each
// lane enqueues the set bits of one word in shared memory, and the lanes then read consecutive queue entries, so
// that their stores coalesce.
template <class Prime>
__global__ void __launch_bounds__(block_threads)
    write_primes_kernel(TransposedSlab columns, int columns_per_warp, const int64_t* starts, Prime* out) {
  using Scan = cub::WarpScan<int>;
  __shared__ typename Scan::TempStorage scans[block_warps];
  __shared__ uint32_t queues[block_warps][warp_size * word_bits];
  uint32_t* queue = queues[warp_id()];

  const Slab& slab = columns.slab;
  if (global_warp_id() * columns_per_warp >= slab.columns) return;
  const int first_column = static_cast<int>(global_warp_id()) * columns_per_warp;
  const int band_count = columns.band_count();
  const int words = least(columns_per_warp, slab.columns - first_column) * band_count;
  const int row_bits = bit_width(static_cast<uint64_t>(band_count) * word_bits - 1);
  out += starts[first_column];

  for (int first = 0; first < words; first += warp_size) {
    const int column = (first + lane_id()) / band_count, band = (first + lane_id()) % band_count;
    uint32_t bits = first + lane_id() < words ? columns.get_word(first_column + column, band) : 0;
    int end = 0, total = 0;
    Scan(scans[warp_id()]).InclusiveSum(__popc(bits), end, total);
    const auto column_and_row = static_cast<uint32_t>(column << row_bits | band * word_bits);
    while (bits != 0) {
      const int bit = word_bits - 1 - __clz(static_cast<int>(bits));  // one instruction; the lowest bit needs two
      queue[--end] = column_and_row + bit;
      bits ^= 1U << bit;
    }
    __syncwarp();
#pragma unroll 4
    for (int i = lane_id(); i < total; i += warp_size) {
      const uint32_t row = queue[i] & ((1U << row_bits) - 1);
      out[i] = static_cast<Prime>(slab.get_number(row, first_column + static_cast<int>(queue[i] >> row_bits)));
    }
    __syncwarp();
    out += total;
  }
}

template <class Prime>
void write_primes(const Gpu& gpu, const TransposedSlab& columns, const int64_t* starts, Prime* out) {
  constexpr int words_per_warp = 64;
  const int columns_per_warp = ceil_div(words_per_warp, columns.band_count());
  const int blocks = ceil_div(columns.slab.columns, columns_per_warp * block_warps);
  gpu.launch(write_primes_kernel<Prime>, {blocks, block_threads}, columns, columns_per_warp, starts, out);
}

}  // namespace warpline::primes
