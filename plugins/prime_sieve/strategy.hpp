// Cost-based planning of the sieve. An approximate cost model makes three choices:
//
// - Rows: only the selected classes, or all numbers with a class lookup for each prime.
// - Wheel: a larger one skips more numbers, but has more and shorter rows, and each prime's first multiple is
//   recomputed in each row.
// - Sieve limit: all primes up to the square root, or fewer with a primality test for the survivors.
//
// The choices affect the run time, never the result.
#pragma once

#include "residue_classes.hpp"

namespace warpline::primes {

// The device parameters of the cost model.
struct DeviceModel {
  int64_t worker_count;        // segments sieved concurrently
  int64_t segment_bits;        // capacity of a worker's L2 cache or shared memory
  int64_t sweep_worker_count;  // spans swept concurrently for large primes
  int64_t sweep_bits;          // maximum length of such a span
  double max_slab_seconds;     // maximum work per slab, as time on one core; bounds kernel duration
  int64_t memory = INT64_MAX;  // bytes that the sieve may use
};

struct SieveRequest {
  Range range;
  ResidueClasses classes;
  bool in_order = false;  // a listing needs all rows of a column in one slab
  uint64_t window = 0;    // window width, or 0 for no windows
};

struct SlabShape {
  int64_t rows;
  int columns;
  int segment_words;
  int sweep_words;
};

// A subrange and its sieving strategy.
struct SieveInterval {
  Range range;
  bool by_class = false;  // each row lies within one selected class
  uint64_t wheel = 1;
  uint64_t sieve_limit = 0;  // upper bound of the sieving primes, or 0 for no sieving
  double seconds = 0;        // on one core

  uint64_t columns() const { return range.to / wheel - range.from / wheel + 1; }
  bool needs_primality_test() const {
    return Uint128{sieve_limit + 1} * (sieve_limit + 1) <= range.to || sieve_limit == 0;
  }
};

// Returns intervals in ascending order. Each starts above its own sieving primes, so that none of them marks
// itself.
std::vector<SieveInterval> plan_intervals(const SieveRequest& request, const DeviceModel& device);
double sum_seconds(const std::vector<SieveInterval>& intervals);

// Returns the residue of each row modulo `interval.wheel`, in ascending order.
std::vector<uint64_t> list_row_residues(const SieveInterval& interval, const ResidueClasses& classes);
SlabShape choose_slab_shape(const SieveInterval& interval, int64_t rows, bool in_order, const DeviceModel& device);

double estimate_primes_below(double limit);
double estimate_prime_count(Range range, const ResidueClasses& classes);

}  // namespace warpline::primes
