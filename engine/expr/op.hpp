// What a typed expression does at each node.
#pragma once

#include "warpline/type.hpp"

namespace warpline::expr {

// clang-format off
enum class Op : uint8_t {
  // Leaves of an element-wise program: their whole result is made first.
  column, literal, length, element, gather, mask, parse_text, format_text, in_set,
  // Element-wise, with one operand.
  convert, convert_exactly, negate, abs, logical_not, is_null, is_finite, year, month, day,
  floor, ceil, round, sqrt, exp, log, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  // With two. if(c, a, b) is otherwise(when(a, c), b).
  add, subtract, multiply, divide, floor_divide, modulo, power, atan2,
  equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or,
  coalesce, least, greatest, when, otherwise,
};
// clang-format on

WARPLINE_HD constexpr bool is_leaf(Op op) { return op < Op::convert; }
WARPLINE_HD constexpr bool is_binary(Op op) { return op >= Op::add; }

// Every value is computed as one of these. Bools, times and text codes are signed integers.
enum class Domain : uint8_t { signed_integer, unsigned_integer, real };

inline Domain domain_of(const Type& type) {
  return type.is_float()             ? Domain::real
         : type.kind == Kind::uint64 ? Domain::unsigned_integer
                                     : Domain::signed_integer;
}

}  // namespace warpline::expr
