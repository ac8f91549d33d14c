// Merge-path segmented reduction, the parts common to CPU and GPU: the folds, the tiling and the storing of
// results.
//
// The merged sequence of values and segment ends is partitioned into tiles of equal size. One huge list or millions
// of empty ones are therefore load-balanced like any other input, and the fold order depends only on the shape of
// the data.
#pragma once

#include "kernels/aggregate/fold_tasks.hpp"
#include "kernels/devices.cuh"
#include "warpline/folds.hpp"

namespace warpline::kernels {

// Converts explicitly, since the GPU's built-in conversion rounds differently from the CPU's.
WARPLINE_HD double to_double(Int128 value) {
  const Uint128 magnitude = value < 0 ? -static_cast<Uint128>(value) : static_cast<Uint128>(value);
  const double real = static_cast<double>(static_cast<uint64_t>(magnitude >> 64)) * 0x1p64 +
                      static_cast<double>(static_cast<uint64_t>(magnitude));
  return value < 0 ? -real : real;
}
WARPLINE_HD double to_double(int64_t value) { return static_cast<double>(value); }
WARPLINE_HD double to_double(double value) { return value; }

template <class T>
struct Mean {
  using Value = T;
  using Result = double;
  struct State {
    typename Sum<T>::State sum;
    int64_t count;
  };

  WARPLINE_HD State identity() const { return {0, 0}; }
  WARPLINE_HD State add(State state, T value, int64_t) const {
    return {Sum<T>().add(state.sum, value, 0), state.count + 1};
  }
  WARPLINE_HD State merge(State a, State b) const { return {a.sum + b.sum, a.count + b.count}; }
  WARPLINE_HD Outcome<double> finish(State state) const {
    return {.first = to_double(state.sum) / static_cast<double>(state.count), .valid = state.count > 0};
  }
};

// Computes var and std with the shifted-data algorithm: values are taken relative to the first, so that a large
// mean loses no precision.
template <class T>
struct Variance {
  using Value = T;
  using Result = double;
  struct State {
    double count, origin, sum, sum_of_squares;
  };

  WARPLINE_HD State identity() const { return {0, 0, 0, 0}; }
  WARPLINE_HD State add(State state, T value, int64_t) const {
    const double origin = state.count == 0 ? static_cast<double>(value) : state.origin;
    const double delta = static_cast<double>(value) - origin;
    return {state.count + 1, origin, state.sum + delta, state.sum_of_squares + delta * delta};
  }
  WARPLINE_HD State merge(State a, State b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    // The origin of the larger part is less likely to be an outlier.
    const State larger = a.count >= b.count ? a : b, smaller = a.count >= b.count ? b : a;
    const double shift = smaller.origin - larger.origin;
    return {a.count + b.count, larger.origin, larger.sum + (smaller.sum + smaller.count * shift),
            larger.sum_of_squares + (smaller.sum_of_squares + shift * (2 * smaller.sum + smaller.count * shift))};
  }
  WARPLINE_HD Outcome<double> finish(State state) const {
    const double squared_deviations = state.sum_of_squares - state.sum * (state.sum / state.count);
    const double variance = (squared_deviations < 0 ? 0 : squared_deviations) / (state.count - 1);
    return {variance, ::sqrt(variance), state.count >= 2};
  }
};

template <class T>
struct ArgExtreme {
  using Value = T;
  using Result = int64_t;
  struct State {
    OrderKey<T> key;
    int64_t position;
  };

  OrderKey<T> key_xor_mask;  // all ones for the maximum

  WARPLINE_HD State identity() const { return {~OrderKey<T>{0}, INT64_MAX}; }
  WARPLINE_HD State add(State state, T value, int64_t position) const {
    return merge(state, {order_key(value) ^ key_xor_mask, position});
  }
  WARPLINE_HD State merge(State a, State b) const {
    return b.key < a.key || (b.key == a.key && b.position < a.position) ? b : a;
  }
  WARPLINE_HD Outcome<int64_t> finish(State state) const {
    return {.first = state.position, .valid = state.position != INT64_MAX};
  }
};

WARPLINE_ANY_VISITOR
template <class T, class Visitor>
WARPLINE_HD void dispatch_fold(FoldKind kind, Visitor&& visit) {
  switch (kind) {
    case FoldKind::sum: return visit(Sum<T>{});
    case FoldKind::product: return visit(Product<T>{});
    case FoldKind::extremes: return visit(Extremes<T>{});
    case FoldKind::mean: return visit(Mean<T>{});
    case FoldKind::variance: return visit(Variance<T>{});
    default: return visit(ArgExtreme<T>{kind == FoldKind::arg_max ? ~OrderKey<T>{0} : 0});
  }
}

template <class State>
WARPLINE_HD State& get_state_as(FoldStateStorage& storage) {
  static_assert(sizeof(State) <= sizeof(FoldStateStorage));
  return *reinterpret_cast<State*>(&storage);
}

// Stores the results of `segment`. Returns false if they are null.
template <class Fold>
WARPLINE_HD bool store_results(const Fold& fold, const FoldTask& task, int64_t segment,
                               const typename Fold::State& state) {
  if (task.states != nullptr) {
    static_cast<typename Fold::State*>(task.states)[segment] = state;
    return true;
  }
  using Result = typename Fold::Result;
  const Outcome<Result> outcome = fold.finish(state);
  if (task.first != nullptr) static_cast<Result*>(task.first)[segment] = outcome.first;
  if (task.second != nullptr) static_cast<Result*>(task.second)[segment] = outcome.second;
  if (!outcome.fits) atomic_min(task.overflow, static_cast<uint64_t>(segment));
  return outcome.valid;
}

template <class Fold>
WARPLINE_HD void finish_segment(const Fold& fold, const FoldTask& task, int64_t segment,
                                const typename Fold::State& state) {
  if (!store_results(fold, task, segment, state)) clear_bits(task.validity, segment, 1);
}

// Binary search along a merge-path diagonal: returns the number of segments that end before `tile`.
struct MergePathSearch {
  Segments segments;
  int64_t tile_size;

  WARPLINE_HD int64_t operator()(int64_t tile) const {
    const int64_t diagonal = tile * tile_size;
    return first_where(int64_t{0}, least(diagonal, segments.count),
                       [&](int64_t segment) { return segments.end(segment) + segment >= diagonal; });
  }
};

struct Tiling {
  Segments segments;
  int64_t tile_size;
  int64_t count;
  const int64_t* segments_before;
  // Partial states per task and tile. `carry_in` covers the tile's part of a segment that began in an earlier tile
  // and ends in this one, and `carry_out` its part of a segment that continues into the next.
  FoldStateStorage* carry_in;
  FoldStateStorage* carry_out;

  struct Tile {
    int64_t first_segment, end_segment;  // the segments that end in this tile
    int64_t first_value, end_value;
  };

  WARPLINE_HD Tile operator[](int64_t tile) const {
    const int64_t first = segments_before[tile], end = segments_before[tile + 1];
    return {first, end, tile * tile_size - first, least((tile + 1) * tile_size - end, segments.size)};
  }

  // Returns the tile that holds the start of the first segment that ends in `tile`, or `tile` itself if no fix-up
  // is needed.
  WARPLINE_HD int64_t find_carry_start_tile(int64_t tile) const {
    const int64_t segment = segments_before[tile];
    return segment == segments_before[tile + 1] ? tile : (segments.begin(segment) + segment) / tile_size;
  }
};

class TilingStorage {
 public:
  template <class Exec>
  TilingStorage(const Exec& exec, const Segments& segments, int64_t tile_size, int task_count) {
    const int64_t count = ceil_div(segments.size + segments.count, tile_size);
    segments_before_ = exec.template allocate<int64_t>(count + 1);
    states_ = exec.template allocate<FoldStateStorage>(2 * count * task_count);
    tiling = {
        segments, tile_size, count, segments_before_.data(), states_.data(), states_.data() + count * task_count};
  }

  int64_t* get_segments_before() const { return segments_before_.data(); }

  Tiling tiling;

 private:
  Array<int64_t> segments_before_;
  Array<FoldStateStorage> states_;
};

}  // namespace warpline::kernels
