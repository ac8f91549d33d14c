// Locates a prime's multiples in a row. In a row that starts at the number n, the first multiple of p is in column
// -n / wheel (mod p). Two Montgomery reductions compute it without a division, so spans of a row share no state,
// and any thread can sieve any span.
#pragma once

#include "primality.hpp"
#include "slab.hpp"

namespace warpline::primes {

// Extended Euclidean algorithm. The result is meaningful only if `value` and `modulus` are coprime.
WARPLINE_HD uint32_t invert_modulo(uint32_t value, uint32_t modulus) {
  int64_t coefficient = 1, previous_coefficient = 0;
  for (uint32_t previous_value = modulus; value > 1;) {
    const uint32_t remainder = previous_value % value;
    const int64_t next_coefficient = previous_coefficient - previous_value / value * coefficient;
    previous_value = value;
    value = remainder;
    previous_coefficient = coefficient;
    coefficient = next_coefficient;
  }
  return static_cast<uint32_t>(coefficient < 0 ? coefficient + modulus : coefficient);
}

// Divides by the wheel modulo a prime. Near the top of the 64-bit range there are so many sieving primes that this
// is much of the work, so a small wheel may have a table of inverses that replaces the Euclidean algorithm and its
// divisions.
struct WheelDivider {
  static constexpr uint64_t max_table_wheel = 1 << 16;

  uint64_t wheel;
  const uint32_t* inverses = nullptr;  // of each residue, modulo the wheel
  uint64_t reciprocal = UINT64_MAX / wheel + 1;

  // Returns -value / wheel (mod prime), for `value` in [1, prime).
  WARPLINE_HD uint32_t divide_negated(uint64_t value, uint32_t prime) const {
    if (inverses == nullptr) {
      return static_cast<uint32_t>((prime - value) * invert_modulo(static_cast<uint32_t>(wheel % prime), prime) %
                                   prime);
    }
    const uint64_t primes_to_add = wheel - reduce_by_wheel(value * (wheel - inverses[reduce_by_wheel(prime)]));
    return static_cast<uint32_t>(divide_by_wheel(primes_to_add * prime - value));
  }

 private:
  // Both are exact for x < 2^48.
  WARPLINE_HD uint64_t divide_by_wheel(uint64_t x) const { return multiply_high(x, reciprocal); }
  WARPLINE_HD uint64_t reduce_by_wheel(uint64_t x) const { return x - divide_by_wheel(x) * wheel; }
};

// An odd prime that does not divide the wheel.
struct SievingPrime {
  uint32_t prime;
  uint32_t word_inverse;  // 1 / prime (mod 2^32)
  uint32_t wheel_factor;  // -2^64 / wheel (mod prime)

  static WARPLINE_HD SievingPrime make(uint32_t prime, const WheelDivider& divider) {
    return {prime, invert_modulo_word(prime), divider.divide_negated((0 - uint64_t{prime}) % prime, prime)};
  }

  // Returns the distance in columns from `number` to the first multiple, which is less than `prime`.
  WARPLINE_HD uint32_t find_first_multiple(uint64_t number) const {
    return montgomery_reduce(uint64_t{montgomery_reduce(number)} * wheel_factor);
  }

 private:
  // Returns x / 2^32 (mod prime). The result is below `prime` if x < prime * 2^32.
  WARPLINE_HD uint32_t montgomery_reduce(uint64_t x) const {
    const uint32_t quotient = static_cast<uint32_t>(x) * word_inverse;
    const auto high = static_cast<uint32_t>(x >> 32);
    const auto correction = static_cast<uint32_t>(uint64_t{quotient} * prime >> 32);
    return high - correction + (high < correction ? prime : 0);
  }
};

// Pre-sieving: the smallest primes have multiples in most words, so they are marked a word at a time with a shifted
// mask.
struct PreSievePattern {
  SievingPrime sieving;
  uint32_t mask;   // every prime-th bit
  uint32_t shift;  // the change in the first multiple's offset per word stride (mod prime)

  static PreSievePattern make(uint32_t prime, uint64_t wheel) {
    uint32_t mask = 0;
    for (uint32_t bit = 0; bit < word_bits; bit += prime) mask |= 1U << bit;
    return PreSievePattern{SievingPrime::make(prime, {wheel}), mask, 0}.with_word_stride(1);
  }

  PreSievePattern with_word_stride(int words) const {
    return {sieving, mask, sieving.prime - static_cast<uint32_t>(words * word_bits) % sieving.prime};
  }

  // Returns the mask of the word whose first multiple is at `offset`, and advances `offset` by one word stride.
  WARPLINE_HD uint32_t get_next_word(uint32_t& offset) const {
#ifdef __CUDA_ARCH__
    const uint32_t word = __funnelshift_lc(0, mask, offset);
#else
    const uint32_t word = offset < word_bits ? mask << offset : 0;
#endif
    offset = least(offset + shift, offset + shift - sieving.prime);  // branch-free modulo: the wrong one is larger
    return word;
  }
};

// The sieving primes of one interval, in ascending order: those of `patterns`, then `primes`.
struct SievingPrimes {
  static constexpr int pattern_count = 12;

  PreSievePattern patterns[pattern_count];
  const uint32_t* primes;
  const uint32_t* word_inverses;
  const uint32_t* wheel_factors;
  int count;
  int first_large;  // primes from this index exceed a segment's length, and are swept over longer spans

  WARPLINE_HD SievingPrime operator[](int i) const { return {primes[i], word_inverses[i], wheel_factors[i]}; }
  WARPLINE_HD bool has_large_primes() const { return first_large < count; }
};

}  // namespace warpline::primes
