// Deterministic Miller-Rabin primality test for 64-bit numbers, on bases for which no strong pseudoprime is below
// 2^64. It tests the survivors of a partial sieve, where a range is too small to amortize sieving with all primes
// up to its square root.
#pragma once

#include "warpline/bits.hpp"

namespace warpline::primes {

// Returns the inverse of `odd` modulo 2^32 or 2^64. Each Newton iteration doubles the number of correct bits.
template <class Word>
WARPLINE_HD Word invert_modulo_word(Word odd) {
  Word inverse = odd;
  for (size_t correct_bits = 3; correct_bits < 8 * sizeof(Word); correct_bits *= 2) inverse *= 2 - odd * inverse;
  return inverse;
}

// Uses Montgomery form, in which x is represented as x * 2^64 mod n and multiplication needs no division.
class MillerRabinTest {
 public:
  WARPLINE_HD explicit MillerRabinTest(uint64_t odd)
      : n_(odd), inverse_(invert_modulo_word(odd)), one_((0 - odd) % odd) {
    r_squared_ = one_ >= n_ - one_ ? one_ - (n_ - one_) : 2 * one_;
    for (int exponent = 1; exponent < 64; exponent *= 2) r_squared_ = multiply(r_squared_, r_squared_);
  }

  // The bases must be below n. Their exponentiations are interleaved for instruction-level parallelism.
  template <class... Bases>
  WARPLINE_HD bool is_strong_probable_prime(Bases... plain_bases) const {
    constexpr int count = sizeof...(Bases);
    const uint64_t bases[] = {multiply(plain_bases, r_squared_)...};
    uint64_t powers[] = {multiply(plain_bases, r_squared_)...};
    const int trailing_zeros = lowest_one(n_ - 1);
    for (int bit = bit_width(n_) - 2; bit >= trailing_zeros; --bit) {
      for (uint64_t& power : powers) power = multiply(power, power);
      if ((n_ >> bit) % 2 == 0) continue;
      for (int i = 0; i < count; ++i) powers[i] = multiply(powers[i], bases[i]);
    }
    bool passed = true;
    for (uint64_t power : powers) {
      if (power == one_) continue;
      for (int i = 1; i < trailing_zeros && power != n_ - one_; ++i) power = multiply(power, power);
      passed = passed && power == n_ - one_;
    }
    return passed;
  }

 private:
  WARPLINE_HD uint64_t multiply(uint64_t a, uint64_t b) const {
    const uint64_t high = multiply_high(a, b);
    const uint64_t correction = multiply_high(a * b * inverse_, n_);
    return high - correction + (high < correction ? n_ : 0);
  }

  uint64_t n_, inverse_, one_;
  uint64_t r_squared_;  // 2^128 mod n; multiply() by it converts to Montgomery form
};

WARPLINE_HD bool is_prime(uint64_t n) {
  if (n % 2 == 0 || n % 3 == 0 || n % 5 == 0 || n % 7 == 0) return n == 2 || n == 3 || n == 5 || n == 7;
  if (n < 121) return n > 1;
  const MillerRabinTest test(n);
  if (!test.is_strong_probable_prime(2)) return false;
  // Together with 2, these are Jaeschke's and Sinclair's base sets.
  return n <= UINT32_MAX ? test.is_strong_probable_prime(7, 61)
                         : test.is_strong_probable_prime(325, 9375, 28178, 450775, 9780504, 1795265022);
}

}  // namespace warpline::primes
