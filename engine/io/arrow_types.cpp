#include "io/arrow_types.hpp"

#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include <map>
#include <mutex>

#include "base/words.hpp"

namespace warpline::io {
namespace {

// In the order of Kind.
const std::vector<ArrowType>& plain_types() {
  static const std::vector<ArrowType> types = {
      arrow::boolean(), arrow::int8(),       arrow::int16(),  arrow::int32(),  arrow::int64(),
      arrow::uint8(),   arrow::uint16(),     arrow::uint32(), arrow::uint64(), arrow::float32(),
      arrow::float64(), arrow::large_utf8(), arrow::date32()};
  return types;
}

// Remembers the Arrow type behind each opaque type's name.
class OpaqueTypes {
 public:
  static OpaqueTypes& all() {
    static OpaqueTypes types;
    return types;
  }

  Type add(const ArrowType& original) {
    Type type(Kind::opaque);
    type.detail = interned(original->ToString());
    const std::lock_guard lock(mutex_);
    originals_.emplace(type.detail, original);
    return type;
  }

  ArrowType find(const Type& type) {
    const std::lock_guard lock(mutex_);
    return originals_.at(type.detail);
  }

 private:
  std::mutex mutex_;
  std::map<const char*, ArrowType> originals_;
};

std::optional<Type> scalar_type_of(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::STRING:
    case arrow::Type::STRING_VIEW: return Kind::text;
    case arrow::Type::DATE64: return Kind::date;
    case arrow::Type::EXTENSION:
      return is_extension(type, "arrow.json") ? std::optional<Type>(Kind::text) : std::nullopt;
    case arrow::Type::DICTIONARY:
      return scalar_type_of(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      Type result(Kind::timestamp);
      result.second_digits = 3 * static_cast<int>(timestamp.unit());
      result.detail = timestamp.timezone().empty() ? nullptr : interned(timestamp.timezone());
      return result;
    }
    default:
      for (size_t i = 0; i < plain_types().size(); ++i) {
        if (plain_types()[i]->id() == type.id()) return static_cast<Kind>(i);
      }
      return std::nullopt;
  }
}

// Arrow's `take` has no kernel for the view layouts of strings and binaries.
ArrowType replace_view_types(const ArrowType& type) {
  arrow::FieldVector fields;
  for (const auto& field : type->fields()) fields.push_back(field->WithType(replace_view_types(field->type())));
  switch (type->id()) {
    case arrow::Type::STRING_VIEW: return arrow::large_utf8();
    case arrow::Type::BINARY_VIEW: return arrow::large_binary();
    case arrow::Type::LIST: return arrow::list(fields[0]);
    case arrow::Type::LARGE_LIST: return arrow::large_list(fields[0]);
    case arrow::Type::STRUCT: return arrow::struct_(fields);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case arrow::Type::MAP:
      return check(arrow::MapType::Make(fields[0], static_cast<const arrow::MapType&>(*type).keys_sorted()));
    case arrow::Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryType&>(*type);
      return arrow::dictionary(encoded.index_type(), replace_view_types(encoded.value_type()), encoded.ordered());
    }
    default: return type;
  }
}

template <class List>
std::shared_ptr<arrow::LargeListArray> compact(const List& list) {
  const Bytes offsets = check(arrow::AllocateBuffer((list.length() + 1) * 8));
  auto* ends = offsets->mutable_data_as<int64_t>();
  ends[0] = 0;
  for (int64_t row = 0; row < list.length(); ++row)
    ends[row + 1] = ends[row] + (list.IsValid(row) ? list.value_length(row) : 0);
  const ArrayPtr elements = check(list.Flatten());
  return std::make_shared<arrow::LargeListArray>(arrow::large_list(elements->type()), list.length(), offsets,
                                                 elements, validity_of(list));
}

}  // namespace

bool is_extension(const arrow::DataType& type, std::string_view name) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == name;
}

std::optional<Type> merge_types(const Type& a, const Type& b) {
  if (a.kind != Kind::opaque && b.kind != Kind::opaque) return common_type(a, b);
  arrow::Field::MergeOptions lossless = arrow::Field::MergeOptions::Defaults();
  lossless.promote_binary = lossless.promote_list = lossless.promote_dictionary = true;
  lossless.promote_decimal = lossless.promote_integer_to_decimal = lossless.promote_integer_to_float = true;
  lossless.promote_numeric_width = lossless.promote_integer_sign = lossless.promote_temporal_unit = true;
  const auto merged = arrow::field("", arrow_type(a))->MergeWith(arrow::field("", arrow_type(b)), lossless);
  return merged.ok() ? std::optional(type_of((*merged)->type())) : std::nullopt;
}

bool is_any_list(const arrow::DataType& type) {
  return type.id() != arrow::Type::MAP && (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id()));
}

Type type_of(const ArrowType& type) {
  if (const std::optional<Type> scalar = scalar_type_of(*type)) return *scalar;
  if (is_any_list(*type)) {
    if (const std::optional<Type> element = scalar_type_of(*type->field(0)->type())) return element->listed();
  }
  const bool is_encoded = type->id() == arrow::Type::DICTIONARY;
  return OpaqueTypes::all().add(
      replace_view_types(is_encoded ? static_cast<const arrow::DictionaryType&>(*type).value_type() : type));
}

ArrowType arrow_type(const Type& type) {
  if (type.is_list) return arrow::large_list(arrow_type(type.element()));
  if (type.kind == Kind::opaque) return OpaqueTypes::all().find(type);
  if (type.kind != Kind::timestamp) return plain_types()[static_cast<size_t>(type.kind)];
  return arrow::timestamp(static_cast<arrow::TimeUnit::type>(type.second_digits / 3),
                          type.detail != nullptr ? type.detail : "");
}

std::shared_ptr<arrow::LargeListArray> compact_list(const ArrayPtr& list) {
  switch (list->type_id()) {
    case arrow::Type::LARGE_LIST: return compact(as<arrow::LargeListArray>(*list));
    case arrow::Type::FIXED_SIZE_LIST: return compact(as<arrow::FixedSizeListArray>(*list));
    case arrow::Type::LIST_VIEW: return compact(as<arrow::ListViewArray>(*list));
    case arrow::Type::LARGE_LIST_VIEW: return compact(as<arrow::LargeListViewArray>(*list));
    default: return compact(as<arrow::ListArray>(*list));
  }
}

ArrayPtr with_elements(const arrow::LargeListArray& shape, const ArrayPtr& elements) {
  return std::make_shared<arrow::LargeListArray>(arrow::large_list(elements->type()), shape.length(),
                                                 shape.value_offsets(), elements, shape.null_bitmap());
}

Bytes validity_of(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return check(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(), array.offset(),
                                           array.length()));
}

}  // namespace warpline::io
