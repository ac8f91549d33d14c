// The arithmetic of scans and reductions, shared by both devices.
//
// A fold has a State, identity(), add(state, value, position) and merge(earlier, later). finish() gives up to
// two results, since min and max, or var and std, cost one pass together.
#pragma once

#include <cmath>

#include "warpline/order.hpp"

namespace warpline {

template <class T>
struct Outcome {
  T first;
  T second{};
  bool valid = true;
  bool fits = true;
};

// The type of a sum or product of T.
template <class T>
using Widened = std::conditional_t<std::is_floating_point_v<T> || std::is_same_v<T, uint64_t>, T, int64_t>;

template <class Result>
WARPLINE_HD Outcome<Result> narrowed(Int128 exact) {
  const auto value = static_cast<Result>(exact);
  return {.first = value, .fits = value == exact};
}

// An int64 holds the sum of this many 32-bit integers. Cast a longer column to int64 first.
inline constexpr int64_t most_narrow_summands = int64_t{1} << 31;

template <class T>
struct Sum {
  using Value = T;
  using Result = Widened<T>;
  using State =
      std::conditional_t<std::is_floating_point_v<T>, double, std::conditional_t<sizeof(T) == 8, Int128, int64_t>>;
  static constexpr bool can_overflow = std::is_same_v<State, Int128>;

  WARPLINE_HD State identity() const { return 0; }
  WARPLINE_HD State add(State state, T value, int64_t) const { return state + static_cast<State>(value); }
  WARPLINE_HD State merge(State a, State b) const { return a + b; }
  WARPLINE_HD Outcome<Result> finish(State state) const {
    if constexpr (can_overflow) {
      return narrowed<Result>(state);
    } else {
      return {static_cast<Result>(state)};
    }
  }
};

template <class T>
struct FloatProduct {
  using Value = T;
  using Result = T;
  using State = double;
  static constexpr bool can_overflow = false;

  WARPLINE_HD State identity() const { return 1; }
  WARPLINE_HD State add(State state, T value, int64_t) const { return state * value; }
  WARPLINE_HD State merge(State a, State b) const { return a * b; }
  WARPLINE_HD Outcome<T> finish(State state) const { return {static_cast<T>(state)}; }
};

// A product that has passed 64 bits stays too large unless a zero follows.
struct ProductState {
  uint64_t magnitude;
  uint32_t negative;
  uint32_t too_large;
};

template <class T>
struct IntegerProduct {
  using Value = T;
  using Result = Widened<T>;
  using State = ProductState;
  static constexpr bool can_overflow = true;

  WARPLINE_HD State identity() const { return {1, 0, 0}; }
  WARPLINE_HD State add(State state, T value, int64_t) const {
    const auto bits = static_cast<uint64_t>(static_cast<Result>(value));
    const bool negative = std::is_signed_v<T> && (bits >> 63) != 0;
    return merge(state, {negative ? 0 - bits : bits, negative, 0});
  }
  WARPLINE_HD State merge(State a, State b) const {
    if (a.magnitude == 0 || b.magnitude == 0) return {0, 0, 0};
    const bool too_large = (a.too_large | b.too_large) != 0 || multiply_high(a.magnitude, b.magnitude) != 0;
    return {too_large ? 1 : a.magnitude * b.magnitude, a.negative ^ b.negative, too_large};
  }
  WARPLINE_HD Outcome<Result> finish(State state) const {
    const Int128 magnitude = state.magnitude;
    Outcome<Result> outcome = narrowed<Result>(state.negative != 0 ? -magnitude : magnitude);
    outcome.fits = outcome.fits && state.too_large == 0;
    return outcome;
  }
};

template <class T>
using Product = std::conditional_t<std::is_floating_point_v<T>, FloatProduct<T>, IntegerProduct<T>>;

// Gives min and max. Of two zeros it takes -0.0 for the lesser, so that no order of folding shows.
template <class T>
struct Extremes {
  using Value = T;
  using Result = T;
  using Key = OrderKey<T>;
  struct State {
    Key low, high;
  };
  static constexpr bool can_overflow = false;

  WARPLINE_HD State identity() const {
#ifdef __CUDA_ARCH__
    if constexpr (native) return {0x7FFFFFFFU, 0xFF800000U};  // NaN and minus infinity
#endif
    return {~Key{0}, 0};
  }
  WARPLINE_HD State add(State state, T value, int64_t) const {
#ifdef __CUDA_ARCH__
    if constexpr (native) return merge(state, {__float_as_uint(value), __float_as_uint(value)});
#endif
    const Key key = exact_key(value);
    return merge(state, {key, key});
  }
  WARPLINE_HD State merge(State a, State b) const {
#ifdef __CUDA_ARCH__
    if constexpr (native) {
      asm("min.f32 %0, %0, %1;" : "+r"(a.low) : "r"(b.low));
      asm("max.NaN.f32 %0, %0, %1;" : "+r"(a.high) : "r"(b.high));
      return a;
    }
#endif
    return {least(a.low, b.low), greatest(a.high, b.high)};
  }
  WARPLINE_HD Outcome<T> finish(State state) const {
#ifdef __CUDA_ARCH__
    if constexpr (native) {
      const float low = __uint_as_float(state.low), high = __uint_as_float(state.high);
      return {low, high, low == low || high != high};
    }
#endif
    return {from_key<T>(state.low), from_key<T>(state.high), state.low <= state.high};
  }

 private:
  // The GPU orders float32 this way in one instruction, so there a State holds the floats' own bits.
  static constexpr bool native = std::is_same_v<T, float>;
};

}  // namespace warpline
