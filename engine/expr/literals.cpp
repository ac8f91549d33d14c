#include "expr/literals.hpp"

#include <bit>
#include <cmath>

namespace warpline::expr {
namespace {

std::optional<Int128> get_integer_value(const Term& literal) {
  if (literal.type.kind == Kind::uint64) return literal.bits;
  if (!literal.type.is_float()) return static_cast<int64_t>(literal.bits);
  const auto value = std::bit_cast<double>(literal.bits);
  if (value != std::trunc(value) || !(std::abs(value) <= 0x1p64)) return std::nullopt;
  return static_cast<Int128>(value);
}

std::optional<uint64_t> convert_to_float(const Term& literal, Kind kind) {
  double value = *number_of(literal);
  if (kind == Kind::float32) {
    const float rounded =
        literal.type.is_float() ? static_cast<float>(value) : static_cast<float>(*get_integer_value(literal));
    if (std::isfinite(rounded)) value = rounded;
  } else if (!literal.type.is_float() && static_cast<Int128>(value) != get_integer_value(literal)) {
    return std::nullopt;
  }
  return std::bit_cast<uint64_t>(value + 0.0);  // -0.0 becomes 0.0
}

}  // namespace

std::optional<uint64_t> convert_literal(const Term& term, const Type& type) {
  if (term.op != Op::literal || term.is_null) return std::nullopt;
  if (type.is_float()) return convert_to_float(term, type.kind);
  std::optional<Int128> value = get_integer_value(term);
  if (value && type.is_time()) {
    const Int128 scaled = *value * ticks_per_day(type);
    if (scaled % ticks_per_day(term.type) != 0) return std::nullopt;
    value = scaled / ticks_per_day(term.type);
  }
  if (!value) return std::nullopt;
  const auto bits = static_cast<uint64_t>(*value);
  const Int128 stored = type.kind == Kind::uint64 ? Int128{bits} : Int128{static_cast<int64_t>(bits)};
  return stored == *value ? std::optional(bits) : std::nullopt;
}

}  // namespace warpline::expr
