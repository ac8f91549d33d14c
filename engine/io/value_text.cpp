#include "io/value_text.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>

#include <charconv>
#include <cmath>
#include <format>

#include "base/times.hpp"
#include "io/arrow_types.hpp"
#include "io/decimals.hpp"

namespace warpline::io {
namespace {

using AppendValue = std::function<void(std::string&, int64_t)>;

template <class T>
void append_number(std::string& out, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) return void(out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  }
  std::array<char, 32> digits;  // NOLINT(*-member-init): hot, and written before it is read
  const std::string_view written(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  out += written;
  // So that a whole float is read back as a float.
  if constexpr (std::is_floating_point_v<T>) {
    if (std::ranges::none_of(written, [](char c) { return c == '.' || c == 'e'; })) out += ".0";
  }
}

AppendValue in_quotes(AppendValue append, Style style) {
  if (style == Style::plain) return append;
  return [append = std::move(append)](std::string& out, int64_t row) {
    std::string value;
    append(value, row);
    append_json_string(out, value);
  };
}

template <class Strings>
AppendValue text_writer(const Strings& strings, Style style) {
  if (style == Style::plain) return [&strings](std::string& out, int64_t row) { out += strings.GetView(row); };
  return [&strings](std::string& out, int64_t row) { append_json_string(out, strings.GetView(row)); };
}

// As DuckDB writes a BLOB.
template <class Binary>
AppendValue binary_writer(const Binary& binary) {
  return [&binary](std::string& out, int64_t row) {
    for (const char c : binary.GetView(row)) {
      out +=
          c >= ' ' && c <= '~' && c != '\\' ? std::string(1, c) : std::format("\\x{:02X}", static_cast<uint8_t>(c));
    }
  };
}

// As 3f2b8c1e-5a47-4d09-b6e3-91c0a7d4f285.
AppendValue uuid_writer(const arrow::FixedSizeBinaryArray& uuids) {
  return [&uuids](std::string& out, int64_t row) {
    for (int i = 0; i < uuids.byte_width(); ++i) {
      if (i >= 4 && i <= 10 && i % 2 == 0) out += '-';
      for (const int shift : {4, 0}) out += "0123456789abcdef"[uuids.GetValue(row)[i] >> shift & 15];
    }
  };
}

AppendValue list_writer(const std::shared_ptr<arrow::LargeListArray>& list) {
  return [list, element = ValueWriter(list->values(), Style::json)](std::string& out, int64_t row) {
    out += '[';
    for (int64_t i = list->value_offset(row); i < list->value_offset(row + 1); ++i) {
      if (i > list->value_offset(row)) out += ',';
      element.append(out, i);
    }
    out += ']';
  };
}

AppendValue struct_writer(const arrow::StructArray& array) {
  std::vector<ValueWriter> fields;
  for (const ArrayPtr& field : array.fields()) fields.emplace_back(field, Style::json);
  return [&array, fields](std::string& out, int64_t row) {
    out += '{';
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i > 0) out += ',';
      append_json_string(out, array.type()->field(static_cast<int>(i))->name());
      fields[i].append(out += ':', row);
    }
    out += '}';
  };
}

AppendValue scalar_writer(const arrow::Array& array, const Type& type, Style style) {
  if (type.kind == Kind::boolean) {
    return [&array](std::string& out, int64_t row) {
      out += as<arrow::BooleanArray>(array).Value(row) ? "true" : "false";
    };
  }
  if (type.kind == Kind::date && array.type_id() == arrow::Type::DATE32) {
    const int32_t* days = array.data()->GetValues<int32_t>(1);
    return in_quotes([days](std::string& out, int64_t row) { append_date(out, days[row]); }, style);
  }
  if (type.kind == Kind::timestamp) {
    const int64_t* ticks = array.data()->GetValues<int64_t>(1);
    return in_quotes([=](std::string& out, int64_t row) { append_timestamp(out, ticks[row], type.second_digits); },
                     style);
  }
  if (type.is_number()) {
    return with_storage(type.kind, [&]<class T>(Tag<T>) -> AppendValue {
      return [values = array.data()->GetValues<T>(1)](std::string& out, int64_t row) {
        append_number(out, values[row]);
      };
    });
  }
  return in_quotes([&array](std::string& out, int64_t row) { out += check(array.GetScalar(row))->ToString(); },
                   style);
}

AppendValue writer_for(const ArrayPtr& array, Style style) {
  switch (array->type_id()) {
    case arrow::Type::STRING: return text_writer(as<arrow::StringArray>(*array), style);
    case arrow::Type::LARGE_STRING: return text_writer(as<arrow::LargeStringArray>(*array), style);
    case arrow::Type::STRING_VIEW: return text_writer(as<arrow::StringViewArray>(*array), style);
    case arrow::Type::BINARY: return in_quotes(binary_writer(as<arrow::BinaryArray>(*array)), style);
    case arrow::Type::LARGE_BINARY: return in_quotes(binary_writer(as<arrow::LargeBinaryArray>(*array)), style);
    case arrow::Type::BINARY_VIEW: return in_quotes(binary_writer(as<arrow::BinaryViewArray>(*array)), style);
    case arrow::Type::FIXED_SIZE_BINARY:
      return in_quotes(binary_writer(as<arrow::FixedSizeBinaryArray>(*array)), style);
    case arrow::Type::STRUCT: return struct_writer(as<arrow::StructArray>(*array));
    case arrow::Type::MAP: return list_writer(compact_list(array));
    case arrow::Type::DECIMAL32:
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256:
      return [&decimals = *array](std::string& out, int64_t row) { append_decimal(out, decimals, row); };
    case arrow::Type::HALF_FLOAT:
      return [bits = array->data()->GetValues<uint16_t>(1)](std::string& out, int64_t row) {
        append_number(out, arrow::util::Float16::FromBits(bits[row]).ToFloat());
      };
    case arrow::Type::EXTENSION:
      if (is_extension(*array->type(), "arrow.uuid"))
        return in_quotes(uuid_writer(as<arrow::FixedSizeBinaryArray>(*as<arrow::ExtensionArray>(*array).storage())),
                         style);
      return [storage = ValueWriter(as<arrow::ExtensionArray>(*array).storage(), style)](
                 std::string& out, int64_t row) { storage.append(out, row); };
    case arrow::Type::DICTIONARY: {
      const auto& encoded = as<arrow::DictionaryArray>(*array);
      return [&encoded, values = ValueWriter(encoded.dictionary(), style)](std::string& out, int64_t row) {
        values.append(out, encoded.GetValueIndex(row));
      };
    }
    default:
      return is_any_list(*array->type()) ? list_writer(compact_list(array))
                                         : scalar_writer(*array, type_of(array->type()), style);
  }
}

}  // namespace

ValueWriter::ValueWriter(ArrayPtr array, Style style)
    : array_(std::move(array)), style_(style), append_(writer_for(array_, style)) {}

void append_json_string(std::string& out, std::string_view value) {
  out += '"';
  for (const char c : value) {
    if (c == '"' || c == '\\') {
      (out += '\\') += c;
    } else if (static_cast<uint8_t>(c) >= ' ') {
      out += c;
    } else {
      out += c == '\n' ? "\\n" : std::format("\\u{:04x}", static_cast<int>(c));
    }
  }
  out += '"';
}

ArrayPtr as_text(const ArrayPtr& array) {
  const ValueWriter writer(array, Style::plain);
  arrow::LargeStringBuilder builder;
  for (int64_t row = 0; row < array->length(); ++row)
    check(array->IsNull(row) ? builder.AppendNull() : builder.Append(writer.at(row)));
  return check(builder.Finish());
}

}  // namespace warpline::io
