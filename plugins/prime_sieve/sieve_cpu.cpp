// Cache-blocked segmented sieve of Eratosthenes on the CPU. Each prime is marked in the smallest cache level in
// which it has enough multiples to amortize finding the first: small primes in blocks that fit L1, medium primes in
// segments that fit L2, and large primes in long sweeps.
#include "sieve_cpu.hpp"

#include <algorithm>
#include <array>

namespace warpline::primes {
namespace {

constexpr int block_words = 8 << 10;      // 32 KiB
constexpr int segment_words = 128 << 10;  // 512 KiB
constexpr int64_t sweep_bits = int64_t{1} << 28;
constexpr int block_prime_count = 1800;  // the primes below about 2^14

// Calls body(i) for each i in [0, count). Each call processes about `words` words, and calls are grouped into tasks
// that amortize scheduling.
template <class Body>
void parallel_for_chunked(const Cpu& cpu, int64_t count, int64_t words, const Body& body) {
  const int64_t items_per_task = ceil_div<int64_t>(block_words, words + 16);
  cpu.parallel_for(ceil_div(count, items_per_task), [&](int64_t task) {
    for (int64_t i = task * items_per_task; i < least(count, (task + 1) * items_per_task); ++i) body(i);
  });
}

void set_bit(uint32_t* words, uint32_t column) { words[column / word_bits] |= 1U << column % word_bits; }

// Marks the multiples of sieving primes in one span of a row.
class SpanMarker {
 public:
  SpanMarker(const Slab& slab, const RowSpan& span)
      : words_(slab.get_row_data(span.row) + span.first_word),
        word_count_(static_cast<uint32_t>(span.words)),
        first_number_(slab.get_number(span.row, span.first_column())),
        sqrt_bound_(slab.get_sqrt_bound(span.end_column())) {}

  void clear() const { std::fill_n(words_, word_count_, 0); }

  // A pattern has a period of `prime` words, so a few periods are generated once and applied with a vectorizable
  // loop.
  void apply_pattern(const PreSievePattern& pattern) const {
    std::array<uint32_t, 512> periods;
    const uint32_t length =
        least(word_count_, static_cast<uint32_t>(periods.size()) / pattern.sieving.prime * pattern.sieving.prime);
    uint32_t offset = pattern.sieving.find_first_multiple(first_number_);
    for (uint32_t i = 0; i < length; ++i) periods[i] = pattern.get_next_word(offset);
    for (uint32_t first = 0; first < word_count_; first += length) {
      uint32_t* words = words_ + first;
      const uint32_t count = least(length, word_count_ - first);
      for (uint32_t i = 0; i < count; ++i) words[i] |= periods[i];
    }
  }

  void mark_multiples(const SievingPrimes& primes, int begin, int end) const {
    uint32_t* const words = words_;
    const uint32_t bits = word_count_ * word_bits;
    end = find_end_prime(primes, begin, end);
    for (int i = begin; i < end; ++i) {
      const SievingPrime sieving = primes[i];
      for (uint32_t column = sieving.find_first_multiple(first_number_); column < bits; column += sieving.prime) {
        set_bit(words, column);
      }
    }
  }

  // Large primes have few multiples in a span, and each causes a cache miss. Marking one multiple of each prime in
  // a group, round-robin, needs no unpredictable branch, so the misses overlap.
  void mark_large_multiples(const SievingPrimes& primes) const {
    constexpr int group_size = 1024;
    std::array<uint32_t, group_size> columns, strides;
    const uint32_t bits = word_count_ * word_bits;
    const int end = find_end_prime(primes, primes.first_large, primes.count);
    for (int first = primes.first_large; first < end; first += group_size) {
      size_t active_count = 0;
      const auto append_if_in_span = [&](uint32_t column, uint32_t stride) {
        columns[active_count] = column;
        strides[active_count] = stride;
        active_count += column < bits ? 1 : 0;
      };
      for (int i = first; i < least(first + group_size, end); ++i) {
        append_if_in_span(primes[i].find_first_multiple(first_number_), least(primes[i].prime, bits));
      }
      while (active_count > 0) {
        const size_t count = std::exchange(active_count, 0);
        for (size_t i = 0; i < count; ++i) set_bit(words_, columns[i]);
        for (size_t i = 0; i < count; ++i) append_if_in_span(columns[i] + strides[i], strides[i]);
      }
    }
  }

 private:
  int find_end_prime(const SievingPrimes& primes, int begin, int end) const {
    return first_where(begin, end, [&](int i) { return primes.primes[i] > sqrt_bound_; });
  }

  uint32_t* words_;
  uint32_t word_count_;
  uint64_t first_number_;
  uint32_t sqrt_bound_;
};

void sieve_segment(const Slab& slab, const RowSpan& segment, const SievingPrimes& primes) {
  const int small_prime_count = least(block_prime_count, primes.first_large);
  const int end = segment.first_word + segment.words;
  for (int first = segment.first_word; first < end; first += block_words) {
    const SpanMarker block(slab, {segment.row, first, least(block_words, end - first)});
    if (!primes.has_large_primes()) block.clear();
    for (const PreSievePattern& pattern : primes.patterns) block.apply_pattern(pattern);
    block.mark_multiples(primes, 0, small_prime_count);
  }
  SpanMarker(slab, segment).mark_multiples(primes, small_prime_count, primes.first_large);

  uint32_t* words = slab.get_row_data(segment.row);
  for (int word = segment.first_word; word < end; ++word) words[word] = ~words[word];
  for (const int boundary_word : {segment.first_word, end - 1})
    words[boundary_word] &= slab.get_valid_columns(segment.row).get_mask(boundary_word);
}

}  // namespace

DeviceModel make_cpu_model(int threads) {
  return {.worker_count = threads,
          .segment_bits = int64_t{segment_words} * word_bits,
          .sweep_worker_count = threads,
          .sweep_bits = sweep_bits,
          .max_slab_seconds = 4.0 * threads};
}

void sieve_slab(const Cpu& cpu, const Slab& slab, const SlabShape& shape, const SievingPrimes& primes) {
  if (primes.has_large_primes()) {
    const RowPartition sweeps(slab, shape.sweep_words);
    cpu.parallel_for(sweeps.count(), [&](int64_t i) {
      const SpanMarker marker(slab, sweeps[i]);
      marker.clear();
      marker.mark_large_multiples(primes);
    });
  }
  const RowPartition segments(slab, shape.segment_words);
  parallel_for_chunked(cpu, segments.count(), segments.max_span_words(),
                       [&](int64_t i) { sieve_segment(slab, segments[i], primes); });
}

void count_primes(const Cpu& cpu, const Slab& slab, bool by_class, const PrimeCounter& counter) {
  const RowPartition partition(slab, PrimeCounter::span_words);
  parallel_for_chunked(cpu, partition.count(), partition.max_span_words(),
                       [&](int64_t i) { counter.add(counter.count<1>(slab, by_class, partition[i], 0)); });
}

template <class Prime>
void write_primes(const Cpu& cpu, const TransposedSlab& columns, const int64_t* starts, Prime* out) {
  parallel_for_chunked(cpu, columns.slab.columns, columns.band_count(), [&](int64_t index) {
    const auto column = static_cast<int>(index);
    Prime* next = out + starts[column];
    for (int band = 0; band < columns.band_count(); ++band) {
      for (uint32_t bits = columns.get_word(column, band); bits != 0; bits &= bits - 1) {
        *next++ = static_cast<Prime>(columns.slab.get_number(band * word_bits + lowest_one(bits), column));
      }
    }
  });
}

template void write_primes(const Cpu&, const TransposedSlab&, const int64_t*, uint32_t*);
template void write_primes(const Cpu&, const TransposedSlab&, const int64_t*, uint64_t*);

}  // namespace warpline::primes
