// Segmented sieve of Eratosthenes with wheel factorization and pre-sieving, for either device. The sieving primes
// of each interval come from a recursive run of the same sieve, and the interval is then sieved slab by slab.
// Counting and listing are two consumers of the slabs.
#pragma once

#include <functional>

#include "sieve_cpu.hpp"
#include "sieve_gpu.cuh"

namespace warpline::primes {

// The first `size` elements of `values` are in use.
template <class Prime>
struct PrimeList {
  Array<Prime> values;
  int64_t size = 0;
};

template <class Prime, class Exec>
PrimeList<Prime> list_primes(const Exec& exec, const SieveRequest& request, int64_t memory, bool reports_progress);

struct InvertResidue {
  uint32_t wheel;

  WARPLINE_HD uint32_t operator()(int64_t residue) const {
    return invert_modulo(static_cast<uint32_t>(residue), wheel);
  }
};

struct PrepareSievingPrime {
  WheelDivider divider;
  const uint32_t* primes;
  uint32_t *word_inverses, *wheel_factors;

  WARPLINE_HD void operator()(int64_t i) const {
    const SievingPrime sieving = SievingPrime::make(primes[i], divider);
    word_inverses[i] = sieving.word_inverse;
    wheel_factors[i] = sieving.wheel_factor;
  }
};

// Owns the arrays behind SievingPrimes.
class SievingPrimeTable {
 public:
  template <class Exec>
  SievingPrimeTable(const Exec& exec, const SieveInterval& interval, const DeviceModel& device) {
    uint32_t next_prime = 3;
    for (PreSievePattern& pattern : view_.patterns) {
      while (interval.wheel % next_prime == 0 || !is_prime(next_prime)) ++next_prime;
      pattern = PreSievePattern::make(next_prime++, interval.wheel);
    }
    const SieveRequest request{
        {next_prime, interval.sieve_limit}, ResidueClasses::make_coprime(interval.wheel), true};
    const PrimeList<uint32_t> list = list_primes<uint32_t>(exec, request, device.memory, false);
    primes_ = list.values;
    word_inverses_ = exec.template allocate<uint32_t>(list.size);
    wheel_factors_ = exec.template allocate<uint32_t>(list.size);
    Array<uint32_t> inverses;
    if (interval.wheel <= least<uint64_t>(WheelDivider::max_table_wheel, list.size / 2)) {
      const auto wheel = static_cast<uint32_t>(interval.wheel);
      inverses = exec.array(wheel, InvertResidue{wheel});
    }
    const WheelDivider divider{interval.wheel, inverses.data()};
    exec.for_each(list.size,
                  PrepareSievingPrime{divider, primes_.data(), word_inverses_.data(), wheel_factors_.data()});

    view_.primes = primes_.data();
    view_.word_inverses = word_inverses_.data();
    view_.wheel_factors = wheel_factors_.data();
    view_.count = static_cast<int>(list.size);
    const auto small_prime_count =
        static_cast<int>(estimate_primes_below(static_cast<double>(device.segment_bits)));
    view_.first_large = interval.sieve_limit > static_cast<uint64_t>(device.segment_bits)
                            ? least(small_prime_count, view_.count)
                            : view_.count;
  }

  const SievingPrimes& view() const { return view_; }

 private:
  Array<uint32_t> primes_, word_inverses_, wheel_factors_;
  SievingPrimes view_{};
};

struct SetValidBits {
  Slab slab;

  WARPLINE_HD void operator()(int64_t i) const {
    slab.words[i] = slab.get_valid_columns(i / slab.row_words()).get_mask(static_cast<int>(i % slab.row_words()));
  }
};

// Clears the bits of the numbers for which `predicate` is false.
template <class Predicate>
struct FilterBits {
  Slab slab;
  Predicate predicate;

  WARPLINE_HD void operator()(int64_t i) const {
    const int64_t row = i / slab.row_words();
    const int first_column = static_cast<int>(i % slab.row_words()) * word_bits;
    uint32_t result_bits = slab.words[i];
    for (uint32_t bits = result_bits; bits != 0; bits &= bits - 1) {
      if (!predicate(slab.get_number(row, first_column + lowest_one(bits)))) result_bits ^= 1U << lowest_one(bits);
    }
    slab.words[i] = result_bits;
  }
};

template <class Exec, class Predicate>
void filter_bits(const Exec& exec, const Slab& slab, const Predicate& predicate) {
  exec.for_each(slab.size(), FilterBits<Predicate>{slab, predicate});
}

struct IsPrime {
  WARPLINE_HD bool operator()(uint64_t number) const { return is_prime(number); }
};

struct IsInExplicitClass {
  ClassFinder find_class;

  WARPLINE_HD bool operator()(uint64_t prime) const { return find_class(prime) != ClassFinder::not_found; }
};

struct IsInCoprimeClass {
  uint64_t modulus;
  Range bounds;

  WARPLINE_HD bool operator()(uint64_t prime) const {
    return prime % modulus >= bounds.from && prime % modulus <= bounds.to && modulus % prime != 0;
  }
};

// Receives each sieved slab, and whether each of its rows lies within one residue class.
using SlabConsumer = std::function<void(const Slab&, bool)>;

// Calls on_progress(fraction) after each slab.
template <class Exec>
void sieve_interval(const Exec& exec, const SieveInterval& interval, const SieveRequest& request,
                    const DeviceModel& device, const SlabConsumer& consume,
                    const std::function<void(double)>& on_progress) {
  const Array<uint64_t> residues = exec.upload(list_row_residues(interval, request.classes));
  const int64_t rows = residues.size();
  if (rows == 0) return;
  std::optional<SievingPrimeTable> sieving;
  if (interval.sieve_limit > 0) sieving.emplace(exec, interval, device);
  const SlabShape shape = choose_slab_shape(interval, rows, request.in_order, device);
  const Array<uint32_t> words = exec.template allocate<uint32_t>(shape.rows * (shape.columns / word_bits));

  const auto [from, to] = interval.range;
  const uint64_t wheel = interval.wheel, columns = interval.columns();
  for (uint64_t column = 0; column < columns;) {
    const uint64_t width = least<uint64_t>(shape.columns, columns - column);
    for (int64_t row = 0; row < rows; row += shape.rows) {
      const Slab slab{.words = words.data(),
                      .residues = residues.data() + row,
                      .rows = least(shape.rows, rows - row),
                      .columns = static_cast<int>(width),
                      .wheel = wheel,
                      .origin = (from / wheel + column) * wheel,
                      .min_residue = column == 0 ? from % wheel : 0,
                      .max_residue = column + width == columns ? to % wheel : wheel - 1};
      if (sieving) {
        sieve_slab(exec, slab, shape, sieving->view());
      } else {
        exec.for_each(slab.size(), SetValidBits{slab});
      }
      if (interval.needs_primality_test()) filter_bits(exec, slab, IsPrime{});
      consume(slab, interval.by_class);
      const double row_fraction = static_cast<double>(row + slab.rows) / static_cast<double>(rows);
      on_progress((static_cast<double>(column) + static_cast<double>(width) * row_fraction) /
                  static_cast<double>(columns));
    }
    column += width;
  }
}

// Sieves `request` in about `memory` bytes. Slabs are consumed in ascending order if `request.in_order` is set.
template <class Exec>
void run_sieve(const Exec& exec, const SieveRequest& request, int64_t memory, bool reports_progress,
               const SlabConsumer& consume) {
  constexpr int64_t min_memory_bytes = 64 << 10;
  DeviceModel device = make_device_model(exec);
  device.memory = greatest(memory, min_memory_bytes);
  const std::vector<SieveInterval> intervals = plan_intervals(request, device);
  const double seconds = sum_seconds(intervals);
  double seconds_done = 0;
  for (const SieveInterval& interval : intervals) {
    if (reports_progress) {
      exec.debug(text("sieving ", interval.range.from, " to ", interval.range.to, " on the wheel ", interval.wheel,
                      interval.by_class ? ", by class," : "", " with primes to ", interval.sieve_limit));
    }
    sieve_interval(exec, interval, request, device, consume, [&](double fraction) {
      if (reports_progress) exec.progress((seconds_done + fraction * interval.seconds) / seconds);
    });
    seconds_done += interval.seconds;
  }
}

// Returns a tight capacity that almost always holds the primes of `request`.
inline double estimate_list_capacity(const SieveRequest& request) {
  const double expected = estimate_prime_count(request.range, request.classes);
  return expected + 8 * std::sqrt(expected) + 64;
}

template <class Prime, class Exec>
PrimeList<Prime> list_primes(const Exec& exec, const SieveRequest& request, int64_t memory, bool reports_progress) {
  PrimeList<Prime> list{exec.template allocate<Prime>(static_cast<int64_t>(estimate_list_capacity(request)))};
  const ResidueClasses& classes = request.classes;
  std::optional<ClassIndex> class_index;
  if (classes.is_explicit()) class_index.emplace(exec, classes);

  run_sieve(exec, request, memory - list.values.bytes(), reports_progress, [&](const Slab& slab, bool by_class) {
    if (!by_class && class_index) {
      filter_bits(exec, slab, IsInExplicitClass{class_index->finder()});
    } else if (!by_class && classes.may_exclude_primes_from(slab.origin)) {
      filter_bits(exec, slab, IsInCoprimeClass{classes.modulus(), classes.bounds()});
    }
    TransposedSlab columns{slab, nullptr};
    const Array<BitTile> tiles = exec.template allocate<BitTile>(columns.tile_count());
    columns.tiles = tiles.data();
    exec.for_each(columns.tile_count(), TransposeTile{columns});
    const Array<int64_t> starts = exec.array(slab.columns + 1, CountColumnPrimes{columns});
    exec.exclusive_sum(starts);

    const int64_t size = list.size + exec.download(starts.data() + slab.columns);
    if (size > list.values.size()) {
      const Array<Prime> grown = exec.template allocate<Prime>(size + size / 4);
      exec.copy(grown.data(), list.values.data(), list.size);
      list.values = grown;
    }
    write_primes(exec, columns, starts.data(), list.values.data() + list.size);
    list.size = size;
  });
  return list;
}

}  // namespace warpline::primes
