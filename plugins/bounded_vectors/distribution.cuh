// Dynamic programming for the counts of all sums up to a target, in 64-bit words, on either device. Each position
// convolves the counts with a box filter. That sliding-window sum is the prefix sum of the entering count minus the
// leaving count, so a position costs one scan, whatever its width.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>

#include "equation.hpp"
#include "warpline/cpu.hpp"
#include "warpline/gpu.cuh"

namespace warpline::vectors {

// A `modulus` of 0 represents 2^64.
struct AddModulo {
  uint64_t modulus;

  WARPLINE_HD uint64_t operator()(uint64_t a, uint64_t b) const { return a + b - (a >= modulus - b ? modulus : 0); }
};

struct WindowDelta {
  const uint64_t* counts;
  uint64_t size;
  uint64_t width;
  uint64_t modulus;

  WARPLINE_HD uint64_t operator()(int64_t index) const {
    const auto sum = static_cast<uint64_t>(index);
    const uint64_t entering = sum < size ? counts[sum] : 0;
    const uint64_t leaving = sum > width ? counts[sum - width - 1] : 0;
    return entering - leaving + (entering < leaving ? modulus : 0);
  }
};

inline void scan_deltas(const Cpu&, WindowDelta delta, int64_t size, uint64_t* sums) {
  const AddModulo add{delta.modulus};
  uint64_t sum = 0;
  for (int64_t i = 0; i < size; ++i) sums[i] = sum = add(sum, delta(i));
}

inline void scan_deltas(const Gpu& gpu, WindowDelta delta, int64_t size, uint64_t* sums) {
  const auto deltas = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), delta);
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, deltas, sums, AddModulo{delta.modulus}, size,
                                          gpu.stream());
  });
}

struct ExceedsInt64 {
  const uint64_t* counts;

  WARPLINE_HD bool operator()(int64_t sum) const { return counts[sum] > INT64_MAX; }
};

inline Cost estimate_distribution_cost(const Equation& equation, bool on_gpu) {
  const double seconds = on_gpu ? 1e-11 * equation.count_table_steps() + 1e-5 * to_double(equation.positions)
                                : 1.5e-9 * equation.count_table_steps();
  return {seconds, 2 * sizeof(uint64_t) * (to_double(equation.target) + 1)};
}

// Without a `modulus`, returns nullopt if a count exceeds INT64_MAX. Counts never decrease from one position to the
// next, and grow by less than 2^63 from one sum to the next, so the first overflow is detected before any count
// wraps.
template <class Exec>
std::optional<Array<uint64_t>> compute_distribution(const Exec& exec, const Equation& equation,
                                                    std::optional<uint64_t> modulus) {
  const auto sums = static_cast<int64_t>(equation.target) + 1;
  Array<uint64_t> counts = exec.template allocate<uint64_t>(sums), next = exec.template allocate<uint64_t>(sums);
  const uint64_t one = modulus == 1 ? 0 : 1;
  exec.copy(counts.data(), &one, 1);

  const double steps = equation.count_table_steps();
  double steps_done = 0;
  int64_t size = 1;
  bool fits = true;
  equation.for_each_position([&](uint64_t width, Int128 reachable_count) {
    if (!fits) return;
    const WindowDelta delta{counts.data(), static_cast<uint64_t>(size), width, modulus.value_or(0)};
    size = static_cast<int64_t>(reachable_count);
    scan_deltas(exec, delta, size, next.data());
    std::swap(counts, next);
    fits = modulus || !exec.find(size, ExceedsInt64{counts.data()});
    exec.progress((steps_done += to_double(size)) / steps);
  });
  return fits ? std::optional(counts) : std::nullopt;
}

}  // namespace warpline::vectors
