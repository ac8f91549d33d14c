// Segmented sieve of Eratosthenes in shared memory. One block sieves one segment of a row, and each bank conflict
// costs as much as 32 additional marks.
//
// The segment is therefore stored transposed, in tiles of 32 x 32 bits: column c lies in bank c mod 32. Any 32
// consecutive multiples of an odd prime then fall in 32 different banks, so a warp marks them without a conflict. A
// prime with enough multiples in the segment is marked by a warp, and any other by a single thread. The pre-sieve
// patterns are applied in registers while the tiles are transposed back and stored.
#pragma once

#include "sieving_primes.hpp"
#include "transpose.hpp"
#include "warpline/gpu.cuh"

namespace warpline::primes {

inline constexpr int max_segment_threads = 1024;

class SharedSegment {
 public:
  __device__ SharedSegment(uint32_t* marks, const Slab& slab, const RowSpan& span)
      : marks_(marks),
        address_(shuffle(static_cast<uint32_t>(__cvta_generic_to_shared(marks)), 0)),
        word_count_(static_cast<uint32_t>(ceil_div(span.words, warp_size) * warp_size)),
        first_number_(slab.get_number(span.row, span.first_column())) {}

  __device__ void clear() const {
    for (uint32_t i = threadIdx.x; i < word_count_ / 4; i += blockDim.x) reinterpret_cast<uint4*>(marks_)[i] = {};
  }

  // Each lane finds the first multiple of one prime, and the warp then marks those primes one after another.
  // Consecutive primes go to different warps, which balances the load.
  __device__ void mark_by_warp(const SievingPrimes& primes, int end) const {
    const int threads = static_cast<int>(blockDim.x);
    for (int first = 0; first < end; first += threads) {
      const int index = first + lane_id() * (threads / warp_size) + warp_id();
      const SievingPrime lane_prime = primes[least(index, end - 1)];
      const uint32_t lane_start = lane_prime.find_first_multiple(first_number_);
      const int count = __popc(__ballot_sync(full_warp, index < end));
      for (int lane = 0; lane < count; ++lane) {
        const uint32_t prime = shuffle(lane_prime.prime, lane);
        mark_in_bank(shuffle(lane_start, lane) + lane_id() * prime, prime);
        __syncwarp();
      }
    }
  }

  __device__ void mark_by_thread(const SievingPrimes& primes, int begin, uint32_t sqrt_bound) const {
    constexpr int unroll_factor = 4;  // overlaps loads, whose latency may exceed a prime's marking time
    const int end = primes.first_large, threads = static_cast<int>(blockDim.x);
    for (int first = begin + static_cast<int>(threadIdx.x); first < end; first += unroll_factor * threads) {
      SievingPrime loaded[unroll_factor];
      WARPLINE_UNROLL
      for (int i = 0; i < unroll_factor; ++i) loaded[i] = primes[least(first + i * threads, end - 1)];
      WARPLINE_UNROLL
      for (int i = 0; i < unroll_factor; ++i) {
        if (first + i * threads >= end || loaded[i].prime > sqrt_bound) return;
        mark_across_banks(loaded[i].find_first_multiple(first_number_), loaded[i].prime);
      }
    }
  }

  // Returns the marks of `word` in untransposed order. Warp-collective: the lanes must request the 32 words of one
  // tile.
  __device__ uint32_t read_word(int word) const {
    uint32_t bits = word < word_count() ? marks_[word] : 0;
    WARPLINE_UNROLL
    for (int side = warp_size / 2; side > 0; side /= 2) {
      bits = swap_blocks(bits, __shfl_xor_sync(full_warp, bits, side), lane_id(), side);
    }
    return bits;
  }

  __device__ int word_count() const { return static_cast<int>(word_count_); }

 private:
  static constexpr uint32_t word_bytes = sizeof(uint32_t), tile_bytes = sizeof(BitTile);

  // The loops below are instruction-bound, so they use shared-memory addresses directly. This ORs `mask` into the
  // tile that contains the address `tile`, in the bank of the address `bank`.
  static __device__ void mark_bit(uint32_t tile, uint32_t bank, uint32_t mask) {
    uint32_t address = 0;
    asm("lop3.b32 %0, %1, %2, %3, 0xD8;" : "=r"(address) : "r"(tile), "r"(bank), "n"(tile_bytes - 1));  // c ? b : a
    asm volatile("red.shared.or.b32 [%0], %1;" ::"r"(address), "r"(mask) : "memory");
  }

  // Marks every 32nd multiple, starting at `column`. An atomic reserves its registers until it executes, so the
  // loop is unrolled to keep several in flight.
  __device__ void mark_in_bank(uint32_t column, uint32_t prime) const {
    constexpr uint32_t unroll_factor = 4;
    const uint32_t step = prime * word_bytes, end = address_ + word_count_ * word_bytes;
    uint32_t word = address_ + column / word_bits * word_bytes;
    uint32_t mask = 1U << column / word_bits % word_bits;
    const auto mark_next = [&] {
      mark_bit(word, column * word_bytes, mask);
      word += step;
      mask = __funnelshift_l(mask, mask, prime);
    };
#pragma unroll 1
    while (word + (unroll_factor - 1) * step < end) {
      WARPLINE_UNROLL
      for (uint32_t i = 0; i < unroll_factor; ++i) mark_next();
    }
    WARPLINE_UNROLL
    for (uint32_t i = 1; i < unroll_factor; ++i) {
      if (word < end) mark_next();
    }
  }

  // Marks every multiple, starting at `column`.
  __device__ void mark_across_banks(uint32_t column, uint32_t prime) const {
    // The column is scaled so that its low bits are the bank's address and its high bits are the tile's.
    const uint32_t first = address_ * word_bits, end = first + word_count_ * word_bits * word_bytes;
#pragma unroll 1
    for (uint32_t scaled_column = first + column * word_bytes; scaled_column < end;
         scaled_column += prime * word_bytes) {
      mark_bit(scaled_column / word_bits, scaled_column, 1U << scaled_column / tile_bytes % word_bits);
    }
  }

  uint32_t* marks_;
  uint32_t address_;     // of `marks_`; the shuffle stops the compiler from recomputing it for each prime
  uint32_t word_count_;  // rounded up to whole tiles
  uint64_t first_number_;
};

// The patterns must have a word stride of blockDim.x. If there are large primes, `slab` must already hold their
// marks.
__global__ void __launch_bounds__(max_segment_threads, 1)
    sieve_segments_kernel(Slab slab, RowPartition segments, const __grid_constant__ SievingPrimes primes,
                          int warp_prime_count) {
  extern __shared__ __align__(sizeof(BitTile)) uint32_t marks[];
  const RowSpan span = segments[blockIdx.x];
  const SharedSegment segment(marks, slab, span);
  const int thread = static_cast<int>(threadIdx.x), threads = static_cast<int>(blockDim.x);

  segment.clear();
  __syncthreads();
  // One marking method is bound by instruction issue and the other by bank conflicts, so half of each scheduler's
  // warps run them in the opposite order.
  constexpr int scheduler_count = 4;
#pragma unroll 1
  for (int phase = 0; phase < 2; ++phase) {
    if (phase == warp_id() / scheduler_count % 2) {
      segment.mark_by_warp(primes, warp_prime_count);
    } else {
      segment.mark_by_thread(primes, warp_prime_count, slab.get_sqrt_bound(span.end_column()));
    }
    __syncwarp();
  }

  uint32_t offsets[SievingPrimes::pattern_count];
  const uint64_t thread_first_number = slab.get_number(span.row, span.first_column() + thread * word_bits);
  WARPLINE_UNROLL
  for (int i = 0; i < SievingPrimes::pattern_count; ++i)
    offsets[i] = primes.patterns[i].sieving.find_first_multiple(thread_first_number);
  const ValidColumns valid_columns = slab.get_valid_columns(span.row);
  uint32_t* out = slab.get_row_data(span.row) + span.first_word;
  __syncthreads();

  constexpr int unroll_factor = 4;
  for (int first = thread; first < segment.word_count(); first += unroll_factor * threads) {
    uint32_t composite[unroll_factor];
    WARPLINE_UNROLL
    for (int i = 0; i < unroll_factor; ++i) {
      const int word = first + i * threads;
      composite[i] = (primes.has_large_primes() && word < span.words ? out[word] : 0) | segment.read_word(word);
    }
    WARPLINE_UNROLL
    for (int pattern = 0; pattern < SievingPrimes::pattern_count; ++pattern) {
      WARPLINE_UNROLL
      for (uint32_t& bits : composite) bits |= primes.patterns[pattern].get_next_word(offsets[pattern]);
    }
    WARPLINE_UNROLL
    for (int i = 0; i < unroll_factor; ++i) {
      if (first + i * threads < span.words) out[first + i * threads] = ~composite[i];
    }
  }
  for (const int boundary_word : {0, span.words - 1}) {
    if (boundary_word % threads == thread)
      out[boundary_word] &= valid_columns.get_mask(span.first_word + boundary_word);
  }
}

}  // namespace warpline::primes
