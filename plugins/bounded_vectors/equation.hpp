// The normalized problem. Subtracting each position's minimum gives x_1 + ... + x_n = target, with each x_i in [0,
// width]. The counts of all targets are the coefficients of the generating function, the product of (1 + x + ... +
// x^width) over the positions. They are symmetric and unimodal, so only the lower half is computed.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "warpline/base.hpp"

namespace warpline::vectors {

inline double to_double(Int128 value) { return static_cast<double>(value); }

// The estimated cost of an algorithm.
struct Cost {
  double seconds = 0;  // on one core
  double bytes = 0;
};

// The order of the positions does not change a count, so they are grouped by width.
struct Equation {
  struct Group {
    uint64_t width;
    int64_t positions;
  };

  std::vector<Group> groups;  // by ascending width, without positions of width 0
  int64_t positions = 0;
  Int128 span = 0;    // the sum of all widths
  Int128 target = 0;  // in the lower half

  Equation() = default;
  explicit Equation(std::vector<uint64_t> widths) {
    std::ranges::sort(widths);
    for (const uint64_t width : widths) {
      if (width == 0) continue;
      if (groups.empty() || groups.back().width != width) groups.push_back({width, 0});
      ++groups.back().positions;
      ++positions;
      span += width;
    }
    target = span / 2;
  }

  Int128 reflect_to_lower_half(Int128 sum) const { return least(sum, span - sum); }

  // Calls visit(width, size) for each position. The positions up to and including it reach the sums in [0, size),
  // capped at `target`.
  template <class Visitor>
  void for_each_position(Visitor visit) const {
    Int128 max_sum = 0;
    for (const Group& group : groups) {
      for (int64_t i = 0; i < group.positions; ++i) {
        max_sum = least(max_sum + group.width, target);
        visit(group.width, max_sum + 1);
      }
    }
  }

  // Returns the number of table updates in dynamic programming over the positions.
  double count_table_steps() const {
    double steps = 0;
    for_each_position([&](uint64_t, Int128 size) { steps += to_double(size); });
    return steps;
  }

  // Returns log2 of the number of vectors with any sum.
  double estimate_total_bits() const {
    double bits = 0;
    for (const Group& group : groups) bits += to_double(group.positions) * std::log2(to_double(group.width) + 1);
    return bits;
  }
};

// Returns an upper bound on log2 of (a + b choose b), tight to a few bits.
inline double estimate_binomial_bits(double a, double b) {
  return a > 0 && b > 0 ? (a * std::log1p(b / a) + b * std::log1p(a / b)) / std::log(2.0) : 0;
}

}  // namespace warpline::vectors
