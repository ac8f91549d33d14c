#include "io/convert.hpp"

#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/bit_util.h>

#include <cmath>

#include "base/words.hpp"
#include "io/arrow_types.hpp"
#include "io/decimals.hpp"
#include "io/json_cells.hpp"
#include "io/value_text.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

template <class T>
std::optional<T> parse_cell(std::string_view cell, const Conversion& to) {
  if constexpr (std::is_floating_point_v<T>) {
    return parse_float<T>(cell, to.spelling, to.may_round);
  } else {
    std::optional<Int128> value;
    if (to.type.is_time()) {
      const std::optional<Moment> moment = parse_time(cell, to.spelling);
      if (moment && to.type.kind == Kind::date) value = moment->days();
      if (moment && to.type.kind == Kind::timestamp) value = moment->ticks(to.type.second_digits);
    } else if (to.type.kind == Kind::boolean) {
      value = cell == "1" || cell == "0" ? cell == "1" : parse_bool(cell);
    } else {
      value = parse_integer(cell, to.spelling);
    }
    return value && static_cast<T>(*value) == *value ? std::optional(static_cast<T>(*value)) : std::nullopt;
  }
}

// A short cut for most cells of numbers: up to 15 digits, perhaps with a minus and a point.
template <class T>
bool parse_short(std::string_view cell, bool takes_point, T& value) {
  static constexpr std::array powers_of_ten = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                               1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool is_negative = cell.starts_with('-');
  cell.remove_prefix(is_negative ? 1 : 0);
  if (cell.empty() || cell.size() > powers_of_ten.size() || !is_digit(cell[0])) return false;
  int64_t digits = 0;
  size_t at = 0;
  const auto take_digits = [&] {
    for (; at < cell.size() && is_digit(cell[at]); ++at) digits = digits * 10 + (cell[at] - '0');
  };
  take_digits();
  if constexpr (std::is_same_v<T, double>) {
    const size_t first_decimal = at += takes_point && at < cell.size() && cell[at] == '.' ? 1 : 0;
    take_digits();
    // Both are exact, so the quotient is rounded once, as by from_chars.
    value = static_cast<double>(digits) / powers_of_ten[at - first_decimal] * (is_negative ? -1 : 1);
    return at == cell.size();
  } else if constexpr (std::is_integral_v<T>) {
    digits = is_negative ? -digits : digits;
    value = static_cast<T>(digits);
    return at == cell.size() && Int128{value} == digits;
  }
  return false;
}

template <class T>
void mark_nulls(std::span<T> values, double null_number, uint8_t* validity) {
  // A long double holds every integer exactly.
  using Compared = std::conditional_t<std::is_integral_v<T>, long double, T>;
  const auto wanted = static_cast<Compared>(null_number);
  if (std::isinf(wanted) != std::isinf(null_number)) return;
  for (int64_t row = 0; row < std::ssize(values); ++row) {
    if (values[row] != wanted) continue;
    values[row] = 0;
    arrow::bit_util::ClearBit(validity, row);
  }
}

ArrayPtr parse(const arrow::LargeStringArray& cells, const Conversion& to, bool strict) {
  const int64_t rows = cells.length();
  const Bytes validity = check(arrow::AllocateEmptyBitmap(rows));
  arrow::bit_util::SetBitsTo(validity->mutable_data(), 0, rows, true);
  const Bytes values = check(arrow::AllocateBuffer(rows * to.type.width()));
  with_storage(to.type.kind, [&]<class T>(Tag<T>) {
    T* out = values->mutable_data_as<T>();
    const bool has_nulls = cells.null_count() > 0;
    const bool is_number = to.type.is_number(), takes_point = to.spelling.decimal == '.';
    for (int64_t row = 0; row < rows; ++row) {
      const bool is_valid = !has_nulls || cells.IsValid(row);
      if (is_number && is_valid && parse_short(cells.GetView(row), takes_point, out[row])) continue;
      const std::string_view cell = is_valid ? trimmed(cells.GetView(row)) : "";
      const std::optional<T> value = is_missing_mark(cell) ? std::nullopt : parse_cell<T>(cell, to);
      if (strict && !value && !is_missing_mark(cell)) throw BadValue(row, std::string(cell), to.type);
      out[row] = value.value_or(0);
      if (!value) arrow::bit_util::ClearBit(validity->mutable_data(), row);
    }
    if (!is_number) return;
    for (const double number : to.spelling.null_numbers)
      mark_nulls(std::span(out, rows), number, validity->mutable_data());
  });
  const bool is_bool = to.type.kind == Kind::boolean;
  const ArrayPtr array = arrow::MakeArray(
      arrow::ArrayData::Make(is_bool ? arrow::uint8() : arrow_type(to.type), rows, {validity, values}));
  return is_bool ? check(arrow::compute::Cast(*array, arrow::boolean())) : array;
}

// Arrow lets a number overflow a float, rounds integers to floats, and drops the time of day from a date.
bool cast_keeps_values(const arrow::Array& from, const arrow::Array& to, bool may_round) {
  const bool is_decimal = arrow::is_decimal(from.type_id());
  if ((is_decimal || from.type_id() == arrow::Type::DOUBLE) && to.type_id() == arrow::Type::FLOAT) {
    for (int64_t row = 0; row < from.length(); ++row) {
      if (from.IsValid(row) && std::isinf(as<arrow::FloatArray>(to).Value(row)) &&
          (is_decimal || !std::isinf(as<arrow::DoubleArray>(from).Value(row))))
        return false;
    }
  }
  const bool must_be_exact = !may_round && arrow::is_integer(from.type_id()) && arrow::is_floating(to.type_id());
  if (!must_be_exact && to.type_id() != arrow::Type::BOOL &&
      !(from.type_id() == arrow::Type::TIMESTAMP && to.type_id() == arrow::Type::DATE32))
    return true;
  const auto back = arrow::compute::Cast(to, from.type());
  return back.ok() && (*back)->Equals(from);
}

ArrayPtr cast(const ArrayPtr& array, const Conversion& to) {
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = to.type.is_float();
  const auto attempt = [&](const ArrayPtr& part) -> ArrayPtr {
    const auto result = arrow::is_decimal(part->type_id()) && to.type.is_float()
                            ? convert_decimals_to_floats(*part, to.type.kind)
                            : arrow::compute::Cast(*part, arrow_type(to.type), options);
    if (result.status().IsNotImplemented()) throw Error(type_of(array->type()), " cannot be read as ", to.type);
    return result.ok() && cast_keeps_values(*part, **result, to.may_round) ? *result : nullptr;
  };
  if (ArrayPtr result = attempt(array)) return result;
  int64_t low = 0, high = array->length();
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (attempt(array->Slice(low, middle - low)) ? low : high) = middle;
  }
  throw BadValue(low, ValueWriter(array, Style::plain).at(low), to.type);
}

ArrayPtr convert_list(const ArrayPtr& array, const Conversion& to) {
  if (type_of(array->type()) == Kind::text)
    return convert(parse_json_cells(*plain_text(array), to.type), {to.type, to.spelling.in_json(), to.may_round});
  if (!is_any_list(*array->type())) throw Error(type_of(array->type()), " cannot be read as ", to.type);
  const auto list = compact_list(array);
  try {
    return with_elements(*list, convert(list->values(), {to.type.element(), to.spelling, to.may_round}));
  } catch (BadValue& bad) {
    const int64_t* ends = list->raw_value_offsets() + 1;
    bad.row = std::upper_bound(ends, ends + list->length(), bad.row) - ends;
    throw;
  }
}

ArrayPtr decoded(const ArrayPtr& array) {
  if (array->type_id() != arrow::Type::DICTIONARY) return array;
  const auto& encoded = as<arrow::DictionaryArray>(*array);
  ArrayPtr entries = encoded.dictionary();
  // Take has no kernel for view layouts. Other dictionaries may be far larger than the batch, and stay as they are.
  if (arrow::is_binary_view_like(entries->type_id()) || entries->type()->num_fields() > 0)
    entries = check(arrow::compute::Cast(*entries, arrow_type(type_of(array->type()))));
  return check(arrow::compute::Take(*entries, *encoded.indices()));
}

// Converts each entry of a dictionary once, unless that would be more work or an entry does not fit.
ArrayPtr parse_strings(const ArrayPtr& strings, const Conversion& to) {
  if (strings->type_id() == arrow::Type::DICTIONARY) {
    const auto& encoded = as<arrow::DictionaryArray>(*strings);
    if (encoded.dictionary()->length() < encoded.length()) {
      const ArrayPtr entries = parse(*plain_text(encoded.dictionary()), to, false);
      if (entries->null_count() == 0) return check(arrow::compute::Take(*entries, *encoded.indices()));
    }
  }
  return parse(*plain_text(strings), to, true);
}

}  // namespace

BadValue::BadValue(int64_t at, const std::string& value, const Type& type)
    : Error("'", printable(value), "' does not fit ", type,
            type.is_time() ? "; see the input's `date_format`" : ""),
      row(at) {}

std::shared_ptr<arrow::LargeStringArray> plain_text(const ArrayPtr& texts) {
  return std::static_pointer_cast<arrow::LargeStringArray>(
      check(arrow::compute::Cast(*decoded(texts), arrow::large_utf8())));
}

ArrayPtr repeat_string(const std::string& value, int64_t count) {
  const ArrayPtr entries = check(arrow::MakeArrayFromScalar(arrow::StringScalar(value), 1));
  const ArrayPtr zeros = check(arrow::MakeArrayFromScalar(arrow::Int32Scalar(0), count));
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), arrow::utf8()), zeros, entries);
}

ArrayPtr parse_or_null(const ArrayPtr& texts, const Conversion& to) { return parse(*plain_text(texts), to, false); }

ArrayPtr convert(const ArrayPtr& array, const Conversion& to) {
  if (array->null_count() == array->length())
    return check(arrow::MakeArrayOfNull(arrow_type(to.type), array->length()));
  if (array->type_id() == arrow::Type::EXTENSION && to.type.kind != Kind::opaque &&
      !is_extension(*array->type(), "arrow.uuid"))
    return convert(as<arrow::ExtensionArray>(*array).storage(), to);
  if (to.type.is_list) return convert_list(array, to);
  const Type from = type_of(array->type());
  if (from == Kind::text && to.type.kind == Kind::text) return array;
  if (from == Kind::text && to.type.kind != Kind::opaque) return parse_strings(array, to);
  // Arrow would reinterpret the number as days or ticks.
  if (from.is_number() && !from.is_list && to.type.is_time()) return parse_strings(as_text(array), to);
  ArrayPtr plain = decoded(array);
  if (plain->type()->Equals(arrow_type(to.type))) return plain;
  const bool is_binary = arrow::is_base_binary_like(plain->type_id());
  return to.type.kind == Kind::text && !is_binary ? as_text(plain) : cast(plain, to);
}

}  // namespace warpline::io
