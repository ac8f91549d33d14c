// The arithmetic of expressions on single values, for both devices.
#pragma once

#include <cmath>

#include "base/calendar.hpp"
#include "kernels/expression/program.hpp"
#include "warpline/folds.hpp"

// Rare or long operations stay out of line, so that they cost the common ones no registers.
#define WARPLINE_OUT_OF_LINE inline __host__ __device__ __attribute__((noinline))

namespace warpline::kernels {

enum class Fault : uint8_t { none, out_of_range, division_by_zero };

struct Checked {
  uint64_t bits;
  Fault fault = Fault::none;
};

WARPLINE_HD double as_real(uint64_t bits) { return bit_cast<double>(bits); }
WARPLINE_HD uint64_t real_bits(double value) { return bit_cast<uint64_t>(value); }

WARPLINE_HD Int128 exact_value(uint64_t bits, Domain domain) {
  return domain == Domain::unsigned_integer ? Int128{bits} : Int128{static_cast<int64_t>(bits)};
}

WARPLINE_HD Checked fitted(Int128 value, Domain domain) {
  const auto bits = static_cast<uint64_t>(value);
  return {bits, exact_value(bits, domain) == value ? Fault::none : Fault::out_of_range};
}

WARPLINE_HD Checked add_signed(uint64_t a, uint64_t b) {
  const uint64_t sum = a + b;
  return {sum, static_cast<Fault>(((a ^ sum) & (b ^ sum)) >> 63)};
}

WARPLINE_HD Checked subtract_signed(uint64_t a, uint64_t b) {
  const uint64_t difference = a - b;
  return {difference, static_cast<Fault>(((a ^ b) & (a ^ difference)) >> 63)};
}

WARPLINE_HD Checked multiply_signed(uint64_t a, uint64_t b) {
  return fitted(Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b), Domain::signed_integer);
}

// Any integer operation on any mix of signed and unsigned operands, by sign and magnitude.
WARPLINE_OUT_OF_LINE Checked integer_operation(Op op, uint64_t a_bits, Domain a_domain, uint64_t b_bits,
                                               Domain b_domain, Domain result) {
  const Int128 a = exact_value(a_bits, a_domain), b = exact_value(b_bits, b_domain);
  const uint64_t a_size = a < 0 ? 0 - a_bits : a_bits, b_size = b < 0 ? 0 - b_bits : b_bits;
  if (op == Op::add) return fitted(a + b, result);
  if (op == Op::subtract) return fitted(a - b, result);
  if (op == Op::floor_divide || op == Op::modulo) {
    if (b == 0) return {0, Fault::division_by_zero};
    const uint64_t quotient = a_size / b_size, remainder = a_size - quotient * b_size;
    const bool opposite = (a < 0) != (b < 0), rounds_down = opposite && remainder != 0;
    if (op == Op::floor_divide)
      return fitted(opposite ? -Int128{quotient} - (rounds_down ? 1 : 0) : Int128{quotient}, result);
    const Int128 size = rounds_down ? b_size - remainder : remainder;
    return fitted(b < 0 ? -size : size, result);
  }
  const IntegerProduct<uint64_t> product;
  ProductState total{a_size, a < 0, 0};
  if (op == Op::multiply) {
    total = product.merge(total, {b_size, b < 0, 0});
  } else {
    if (b < 0 && a_size != 1) return {0, a == 0 ? Fault::division_by_zero : Fault::out_of_range};
    ProductState square = total;
    total = product.identity();
    for (uint64_t exponent = b_size; exponent != 0; exponent >>= 1, square = product.merge(square, square)) {
      if ((exponent & 1) != 0) total = product.merge(total, square);
    }
  }
  if (total.too_large != 0) return {0, Fault::out_of_range};
  return fitted(total.negative != 0 ? -Int128{total.magnitude} : Int128{total.magnitude}, result);
}

WARPLINE_OUT_OF_LINE double real_function(Op op, double a, double b) {
  switch (op) {
    case Op::exp: return ::exp(a);
    case Op::log: return ::log(a);
    case Op::log10: return ::log10(a);
    case Op::sin: return ::sin(a);
    case Op::cos: return ::cos(a);
    case Op::tan: return ::tan(a);
    case Op::asin: return ::asin(a);
    case Op::acos: return ::acos(a);
    case Op::atan: return ::atan(a);
    case Op::sinh: return ::sinh(a);
    case Op::cosh: return ::cosh(a);
    case Op::tanh: return ::tanh(a);
    case Op::atan2: return ::atan2(a, b);
    case Op::power: return ::pow(a, b);
    default: break;
  }
  // Python's // and %, which agree with each other where floor(a / b) would not: 1 // 0.1 is 9.
  const double rest = ::fmod(a, b);
  const bool wraps = rest != 0 && (rest < 0) != (b < 0);
  if (op == Op::modulo) return rest == 0 ? ::copysign(0.0, b) : wraps ? rest + b : rest;
  return rest != rest ? a / b : ::round((a - rest) / b) - (wraps ? 1 : 0);
}

// Below zero, zero or above zero, as a is to b. An integer and a float compare by value.
WARPLINE_OUT_OF_LINE int compare_mixed(uint64_t a, Domain a_domain, uint64_t b, Domain b_domain) {
  const auto sign = [](auto x, auto y) { return int{x > y} - int{x < y}; };
  if (a_domain != Domain::real && b_domain != Domain::real)
    return sign(exact_value(a, a_domain), exact_value(b, b_domain));
  const bool real_first = a_domain == Domain::real;
  const double real = as_real(real_first ? a : b);
  const Int128 integer = real_first ? exact_value(b, b_domain) : exact_value(a, a_domain);
  int order = real < -0x1p63 ? -1 : 1;
  if (real >= -0x1p63 && real < 0x1p64) {
    const Int128 whole = real < 0 ? Int128{static_cast<int64_t>(real)} : Int128{static_cast<uint64_t>(real)};
    order = whole != integer ? sign(whole, integer) : sign(real, ::trunc(real));
  }
  return real_first ? order : -order;
}

WARPLINE_HD double to_real(uint64_t bits, Domain domain) {
  if (domain == Domain::real) return as_real(bits);
  return domain == Domain::unsigned_integer ? static_cast<double>(bits)
                                            : static_cast<double>(static_cast<int64_t>(bits));
}

// Any conversion between numbers. `range` is the target's, if that is an integer.
WARPLINE_OUT_OF_LINE Checked convert_value(uint64_t bits, Domain from, Kind to, IntegerRange range, bool exactly) {
  const auto unless = [](bool fits) { return fits ? Fault::none : Fault::out_of_range; };
  const double real = to_real(bits, from);
  if (to == Kind::boolean) return {real != 0, unless(!exactly || real == 0 || real == 1)};
  if (to == Kind::float32 || to == Kind::float64) {
    const double result = to == Kind::float32 ? static_cast<float>(real) : real;
    if (from == Domain::real)
      return {real_bits(result), unless(::fabs(result) != HUGE_VAL || ::fabs(real) == HUGE_VAL)};
    return {real_bits(result), unless(!exactly || compare_mixed(real_bits(result), Domain::real, bits, from) == 0)};
  }
  Int128 value = exact_value(bits, from);
  if (from == Domain::real) {
    if (!(real >= -0x1p63 && real < 0x1p64) || (exactly && real != ::trunc(real))) return {0, Fault::out_of_range};
    value = real < 0 ? Int128{static_cast<int64_t>(real)} : Int128{static_cast<uint64_t>(real)};
  }
  return {static_cast<uint64_t>(value), unless(value >= range.low && value <= Int128{range.high})};
}

WARPLINE_OUT_OF_LINE int64_t date_part(Op op, int32_t days) {
  const CivilDate date = civil_from_days(days);
  return op == Op::year ? date.year : op == Op::month ? date.month : date.day;
}

}  // namespace warpline::kernels
