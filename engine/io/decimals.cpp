#include "io/decimals.hpp"

#include <arrow/array/util.h>
#include <arrow/util/decimal.h>
#include <arrow/util/ubsan.h>

#include <charconv>
#include <cmath>

#include "io/arrow_types.hpp"

namespace warpline::io {
namespace {

using arrow::util::SafeLoadAs;

int get_scale(const arrow::Array& decimals) {
  return static_cast<const arrow::DecimalType&>(*decimals.type()).scale();
}

// The value is little-endian two's complement of `width` bytes.
std::optional<int64_t> load_if_int64(const uint8_t* value, int width) {
  if (width == 4) return SafeLoadAs<int32_t>(value);
  const auto low = SafeLoadAs<int64_t>(value);
  for (int offset = 8; offset < width; offset += 8) {
    if (SafeLoadAs<int64_t>(value + offset) != low >> 63) return std::nullopt;
  }
  return low;
}

std::string format_unscaled(const arrow::Array& decimals, int64_t row) {
  const auto& values = as<arrow::FixedSizeBinaryArray>(decimals);
  const uint8_t* value = values.GetValue(row);
  if (const std::optional<int64_t> small = load_if_int64(value, values.byte_width())) return std::to_string(*small);
  return values.byte_width() == 16 ? arrow::Decimal128(value).ToIntegerString()
                                   : arrow::Decimal256(value).ToIntegerString();
}

template <class Float>
ArrayPtr convert_to(const arrow::Array& decimals) {
  const auto& values = as<arrow::FixedSizeBinaryArray>(decimals);
  const int scale = get_scale(decimals), width = values.byte_width();
  // Clinger's fast path: if the integer and the power of ten are both exact, their quotient is rounded once.
  constexpr int max_exact_scale = sizeof(Float) == 8 ? 22 : 10;
  const int64_t exact_limit =
      scale >= 0 && scale <= max_exact_scale ? int64_t{1} << std::numeric_limits<Float>::digits : 0;
  Float divisor = 1;
  for (int i = 0; i < std::min(scale, max_exact_scale); ++i) divisor *= 10;

  const Bytes floats = check(arrow::AllocateBuffer(values.length() * int64_t{sizeof(Float)}));
  auto* out = floats->mutable_data_as<Float>();
  for (int64_t row = 0; row < values.length(); ++row) {
    const std::optional<int64_t> unscaled = load_if_int64(values.GetValue(row), width);
    if (unscaled && *unscaled < exact_limit && *unscaled > -exact_limit) {
      out[row] = static_cast<Float>(*unscaled) / divisor;
      continue;
    }
    const std::string number = format_unscaled(decimals, row) + "e" + std::to_string(-int64_t{scale});
    out[row] = std::numeric_limits<Float>::infinity();
    std::from_chars(number.data(), number.data() + number.size(), out[row]);
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(arrow_type(kind_of<Float>()), values.length(), {validity_of(values), floats}));
}

}  // namespace

void append_decimal(std::string& out, const arrow::Array& decimals, int64_t row) {
  const int scale = get_scale(decimals);
  constexpr int max_scale = 1000;
  if (scale > max_scale || scale < -max_scale) throw Error("the decimal scale ", scale, " is out of range");
  std::string digits = format_unscaled(decimals, row);
  if (digits.starts_with('-')) {
    out += '-';
    digits.erase(0, 1);
  }
  if (scale > 0) {
    digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
    digits.insert(digits.size() - scale, 1, '.');
  } else if (digits != "0") {
    digits.append(-scale, '0');
  }
  out += digits;
}

ArrayPtr convert_decimals_to_floats(const arrow::Array& decimals, Kind kind) {
  return kind == Kind::float32 ? convert_to<float>(decimals) : convert_to<double>(decimals);
}

}  // namespace warpline::io
