// Bit counting and atomics, spelled once for both devices.
#pragma once

#include <cstring>

#include "warpline/base.hpp"

namespace warpline {

template <class To, class From>
WARPLINE_HD To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

WARPLINE_HD int count_ones(uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

// The position of the lowest set bit, which must exist.
WARPLINE_HD int lowest_one(uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

// The number of bits that `word` needs.
WARPLINE_HD int bit_width(uint64_t word) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(word));
#else
  return word == 0 ? 0 : 64 - __builtin_clzll(word);
#endif
}

// A word with its lowest `count` bits set, for a count from 0 to 64.
WARPLINE_HD constexpr uint64_t low_bits(int count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

WARPLINE_HD uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>((static_cast<Uint128>(a) * b) >> 64);
#endif
}

namespace detail {
// CUDA declares its atomics for `long long`, which is not int64_t.
template <class T>
using AtomicWord =
    std::conditional_t<sizeof(T) == 4, T, std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>>;
}  // namespace detail

// The atomics are relaxed, and take integers of four or eight bytes.
template <class T>
WARPLINE_HD T atomic_add(T* target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  using Word = detail::AtomicWord<std::make_unsigned_t<T>>;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(target), static_cast<Word>(value)));
#else
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
#endif
}

template <class T>
WARPLINE_HD void atomic_or(T* target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<detail::AtomicWord<T>*>(target), value);
#else
  __atomic_fetch_or(target, value, __ATOMIC_RELAXED);
#endif
}

template <class T>
WARPLINE_HD void atomic_and(T* target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicAnd(reinterpret_cast<detail::AtomicWord<T>*>(target), value);
#else
  __atomic_fetch_and(target, value, __ATOMIC_RELAXED);
#endif
}

// Sets a bit while other threads set theirs. It looks first, since atomics on one word take turns.
WARPLINE_HD void set_shared_bit(uint64_t* words, int64_t at) {
  const uint64_t bit = uint64_t{1} << (at & 63);
  uint64_t* word = words + (at >> 6);
#ifdef __CUDA_ARCH__
  const uint64_t seen = *word;  // a stale look costs at most a needless atomic
#else
  const uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
  if ((seen & bit) == 0) atomic_or(word, bit);
}

// Stores `value` if `target` holds `expected`, and returns what it held.
template <class T>
WARPLINE_HD T atomic_swap_if(T* target, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<detail::AtomicWord<T>*>(target), expected, value);
#else
  __atomic_compare_exchange_n(target, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

template <class T>
WARPLINE_HD void atomic_min(T* target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<detail::AtomicWord<T>*>(target), value);
#else
  T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (value < seen &&
         !__atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

}  // namespace warpline
