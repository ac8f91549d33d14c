// What functors see of a column: plain pointers that own nothing and work on either device.
#pragma once

#include "warpline/bits.hpp"

namespace warpline {

// A value or a null. `return {};` gives a null.
template <class T>
struct Maybe {
  T value{};
  bool valid = false;

  Maybe() = default;
  WARPLINE_HD Maybe(T of, bool is_valid = true) : value(of), valid(is_valid) {}  // NOLINT(*-explicit-*)
};

// A bitmap. Without words, every bit is set.
struct Bits {
  const uint64_t* words = nullptr;

  WARPLINE_HD bool operator[](int64_t i) const {
    return words == nullptr || ((words[i >> 6] >> (i & 63)) & 1) != 0;
  }
};

// Values and their validity. The value under a null is arbitrary.
template <class T>
struct View {
  const T* values = nullptr;
  Bits valid;

  WARPLINE_HD T operator[](int64_t i) const { return values[i]; }
  WARPLINE_HD Maybe<T> at(int64_t i) const { return {values[i], valid[i]}; }
};

// Offsets or row positions, which are int32 where that is enough and int64 otherwise.
struct Indices {
  const void* data = nullptr;
  bool wide = false;

  WARPLINE_HD int64_t operator[](int64_t i) const {
    return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
};

// The rows of a list column. Offsets rise from 0 to `size`, and a null list is empty.
struct Segments {
  Indices offsets;
  Bits valid;
  int64_t count = 0;
  int64_t size = 0;

  WARPLINE_HD int64_t begin(int64_t row) const { return offsets[row]; }
  WARPLINE_HD int64_t end(int64_t row) const { return offsets[row + 1]; }
  WARPLINE_HD int64_t length(int64_t row) const { return end(row) - begin(row); }
};

// The first index in [low, high) for which `reached` holds, or `high`. It must hold from there on.
WARPLINE_ANY_VISITOR
template <class Index, class Predicate>
WARPLINE_HD Index first_where(Index low, std::type_identity_t<Index> high, Predicate reached) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The row in [low, high] whose list holds `element`.
WARPLINE_HD int64_t row_holding(const Segments& segments, int64_t element, int64_t low, int64_t high) {
  return first_where(low, high, [&](int64_t row) { return segments.end(row) > element; });
}

}  // namespace warpline
