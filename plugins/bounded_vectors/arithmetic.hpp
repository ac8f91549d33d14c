// The two rings in which the host counts: big integers, and integers modulo any number. Each has a Value and a
// Ratio. A Ratio steps from one binomial coefficient to the next by the multiplicative formula, and is always an
// integer.
#pragma once

#include <boost/integer/mod_inverse.hpp>
#include <boost/multiprecision/cpp_int.hpp>

#include "equation.hpp"

namespace warpline::vectors {

using BigInt = boost::multiprecision::cpp_int;

struct ExactRing {
  using Value = BigInt;

  class Ratio {
   public:
    // Multiplies by (numerator + i) / (denominator + i) for each i in [0, count), combining as many factors as fit
    // in a word.
    void scale(Uint128 numerator, uint64_t denominator, int64_t count) {
      for (int64_t i = 0; i < count;) {
        Uint128 numerator_product = numerator + i, denominator_product = denominator + i;
        for (++i; i < count && product_fits_word(numerator_product, numerator + i) &&
                  product_fits_word(denominator_product, denominator + i);
             ++i) {
          numerator_product *= numerator + i;
          denominator_product *= denominator + i;
        }
        if (numerator_product <= UINT64_MAX) {
          value_ *= static_cast<uint64_t>(numerator_product);
        } else {
          value_ *= BigInt(numerator_product);
        }
        value_ /= static_cast<uint64_t>(denominator_product);
      }
    }
    const Value& value() const { return value_; }

   private:
    static bool product_fits_word(Uint128 a, Uint128 b) {
      return a <= UINT64_MAX && b <= UINT64_MAX && a * b <= UINT64_MAX;
    }

    Value value_ = 1;
  };

  static Ratio make_unit_ratio() { return {}; }
  static Value negate(const Value& value) { return -value; }
  static void add_product(Value& total, const Value& a, const Value& b) { total += a * b; }
};

// A divisor that shares a prime factor with the modulus has no inverse. A Ratio therefore tracks the exponents of
// those primes separately, and inverts only the cofactor.
class ModularRing {
 public:
  using Value = uint64_t;

  // No Ratio may divide by more than `max_divisor`, so the modulus need not be factored completely.
  ModularRing(uint64_t modulus, uint64_t max_divisor) : modulus_(modulus) {
    uint64_t cofactor = modulus;
    for (uint64_t factor = 2; factor <= max_divisor && factor <= cofactor / factor; ++factor) {
      if (cofactor % factor == 0) primes_.push_back(factor);
      while (cofactor % factor == 0) cofactor /= factor;
    }
    if (cofactor > 1 && cofactor <= max_divisor) primes_.push_back(cofactor);
  }

  class Ratio {
   public:
    explicit Ratio(const ModularRing& ring) : ring_(&ring), exponents_(ring.primes_.size()) {}

    void scale(Uint128 numerator, uint64_t denominator, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        numerator_ = ring_->multiply(numerator_, extract_prime_factors(numerator + i, 1));
        denominator_ = ring_->multiply(denominator_, extract_prime_factors(denominator + i, -1));
      }
    }

    Value value() const {
      Value value = ring_->multiply(numerator_, ring_->invert(denominator_));
      for (size_t i = 0; i < exponents_.size(); ++i) {
        value = ring_->multiply(value, ring_->exponentiate(ring_->primes_[i], exponents_[i]));
      }
      return value;
    }

   private:
    Value extract_prime_factors(Uint128 factor, int sign) {
      for (size_t i = 0; i < exponents_.size(); ++i) {
        for (; factor % ring_->primes_[i] == 0; factor /= ring_->primes_[i]) exponents_[i] += sign;
      }
      return static_cast<Value>(factor % ring_->modulus_);
    }

    const ModularRing* ring_;
    Value numerator_ = 1, denominator_ = 1;
    std::vector<int64_t> exponents_;
  };

  Ratio make_unit_ratio() const { return Ratio(*this); }
  Value negate(Value value) const { return (modulus_ - value) % modulus_; }
  void add_product(Value& total, Value a, Value b) const {
    total = static_cast<Value>((Uint128{a} * b + total) % modulus_);
  }

 private:
  Value multiply(Value a, Value b) const { return static_cast<Value>(Uint128{a} * b % modulus_); }

  Value exponentiate(Value base, int64_t exponent) const {
    Value result = 1;
    for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
      if (exponent % 2 != 0) result = multiply(result, base);
    }
    return result;
  }

  Value invert(Value value) const {
    return modulus_ == 1 ? 0 : static_cast<Value>(boost::integer::mod_inverse<Int128>(value, modulus_));
  }

  uint64_t modulus_;
  std::vector<uint64_t> primes_;
};

}  // namespace warpline::vectors
