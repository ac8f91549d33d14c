// The positional scans (count, fill, lag and lead), which need no fold: each result is computed from the element's
// index in its segment, with rank queries on the validity bitmap.
#pragma once

#include <warpline/segments.hpp>

#include "scan.cuh"

namespace segmented_scan {

// Returns the range of elements that contribute to the result of element `i`.
struct PrefixRange {
  wl::Segments lists;
  Direction direction;

  struct Range {
    int64_t begin, end;
  };

  WARPLINE_HD Range operator()(int64_t row, int64_t i) const {
    const int64_t self_count = direction.exclusive ? 0 : 1;
    return direction.reverse ? Range{i + 1 - self_count, lists.end(row)} : Range{lists.begin(row), i + self_count};
  }
};

struct CountPrefix {
  PrefixRange get_prefix;
  wl::RankFinder ranks;

  WARPLINE_HD int64_t operator()(int64_t row, int64_t i) const {
    const PrefixRange::Range range = get_prefix(row, i);
    return ranks.count(range.begin, range.end);
  }
};

// Valid where an exclusive min or max has a result.
struct HasValidPrefix {
  CountPrefix count;

  WARPLINE_HD wl::Maybe<bool> operator()(int64_t row, int64_t i) const {
    return {true, count.ranks.bits[i] && count(row, i) > 0};
  }
};

template <class T>
struct LastValidValue {
  PrefixRange get_prefix;
  wl::RankFinder valid;
  const T* values;

  WARPLINE_HD wl::Maybe<T> operator()(int64_t row, int64_t i) const {
    const PrefixRange::Range range = get_prefix(row, i);
    // The last valid value is almost always among the nearest few.
    constexpr int64_t max_linear_probes = 4;
    for (int64_t distance = 0; distance < wl::least(max_linear_probes, range.end - range.begin); ++distance) {
      const int64_t candidate = get_prefix.direction.reverse ? range.begin + distance : range.end - 1 - distance;
      if (valid.bits[candidate]) return values[candidate];
    }
    const wl::Maybe<int64_t> last_valid =
        get_prefix.direction.reverse ? valid.first(range.begin, range.end) : valid.last(range.begin, range.end);
    return last_valid.valid ? values[last_valid.value] : wl::Maybe<T>();
  }
};

template <class T>
struct ShiftedValue {
  wl::Segments lists;
  wl::View<T> values;
  int64_t distance;
  wl::Maybe<T> fallback;

  WARPLINE_HD wl::Maybe<T> operator()(int64_t row, int64_t i) const {
    // The load does not depend on the row lookup, so the two overlap.
    const int64_t source = i + distance;
    const wl::Maybe<T> shifted = values.at(source >= 0 && source < lists.size ? source : i);
    return (distance < 0 ? source >= lists.begin(row) : source < lists.end(row)) ? shifted : fallback;
  }
};

// Scatters values that were scanned in group order back to row order.
template <class T>
struct ScatterToRowOrder {
  wl::Indices order;
  wl::View<T> scanned;
  T* values;
  uint64_t* validity;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    int64_t rows[Batch::size];
    T loaded[Batch::size];
    batch.each([&](int slot, int64_t i) {
      rows[slot] = order[i];
      loaded[slot] = scanned[i];
    });
    const auto valid = batch.load(scanned.valid);
    batch.each([&](int slot, int64_t) {
      values[rows[slot]] = loaded[slot];
      if (!wl::has_slot(valid, slot))
        wl::atomic_and(validity + (rows[slot] >> 6), ~(uint64_t{1} << (rows[slot] & 63)));
    });
  }
};

}  // namespace segmented_scan
