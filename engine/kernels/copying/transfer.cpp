#include "kernels/copying/transfer.hpp"

#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/util/bitmap_ops.h>

#include "io/arrow_types.hpp"
#include "io/convert.hpp"
#include "kernels/kernels.hpp"
#include "kernels/strings/factorize_strings.hpp"

namespace warpline::kernels {
namespace {

using io::ArrayPtr;
using io::Bytes;
using io::check;

// Keeps pool memory alive for as long as Arrow uses it.
class SharedBytes : public arrow::Buffer {
 public:
  SharedBytes(warpline::Buffer owner, int64_t first, int64_t count)
      : arrow::Buffer(owner.as<uint8_t>() + first, count), owner_(std::move(owner)) {}

 private:
  warpline::Buffer owner_;
};

Bytes fetch(const Context& context, const Buffer& buffer, int64_t first_byte, int64_t bytes) {
  if (!context.on_gpu()) return std::make_shared<SharedBytes>(buffer, first_byte, bytes);
  Bytes copy = check(arrow::AllocateBuffer(bytes));
  check_host(
      context.raw()->host->copy(context.raw(), copy->mutable_data(), buffer.as<uint8_t>() + first_byte, bytes, 1));
  return copy;
}

Bytes fetch_bits(const Context& context, const Buffer& bits, int64_t first, int64_t count) {
  if (!bits) return nullptr;
  const Bytes bytes = fetch(context, bits, first / 8, ceil_div(first % 8 + count, 8));
  return first % 8 == 0
             ? bytes
             : check(arrow::internal::CopyBitmap(arrow::default_memory_pool(), bytes->data(), first % 8, count));
}

ArrayPtr fetch_elements(const Context& context, const Column& column, int64_t first, int64_t count) {
  const Type type = column.type.element();
  const io::ArrowType stored = type.is_coded()              ? arrow::int32()
                               : type.kind == Kind::boolean ? arrow::uint8()
                                                            : io::arrow_type(type);
  ArrayPtr values = arrow::MakeArray(
      arrow::ArrayData::Make(stored, count,
                             {fetch_bits(context, column.validity, first, count),
                              fetch(context, column.values, first * type.width(), count * type.width())}));
  if (type.kind == Kind::boolean) return check(arrow::compute::Cast(*values, arrow::boolean()));
  if (!type.is_coded()) return values;
  const ArrayPtr entries = get_dictionary_entries(column.dictionary);
  return entries ? check(arrow::compute::Take(*entries, *values))
                 : check(arrow::MakeArrayOfNull(io::arrow_type(type), count));
}

bool has_useful_codes(const arrow::Array& chunk) {
  if (chunk.type_id() != arrow::Type::DICTIONARY) return false;
  const arrow::Array& entries = *io::as<arrow::DictionaryArray>(chunk).dictionary();
  return entries.null_count() == 0 && entries.length() <= chunk.length();
}

// Each value is its own entry, unless it is text that often repeats.
DictionaryEncoding numbered(const ArrayPtr& values, const Type& type) {
  if (type.kind == Kind::text) {
    if (std::optional<DictionaryEncoding> fewer = try_encode_chunk(io::as<arrow::LargeStringArray>(*values)))
      return std::move(*fewer);
  }
  DictionaryEncoding each{values, UninitializedVector<int32_t>(static_cast<size_t>(values->length()))};
  std::iota(each.codes.begin(), each.codes.end(), 0);
  return each;
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Context& context, const Type& type, int64_t rows)
    : context_(context), type_(type), rows_(rows) {
  if (!type.is_list)
    values_ = with_width(type.width(), [&]<class T>(Tag<T>) { return Array<uint8_t>(context.allocate<T>(rows)); });
}

void ColumnBuilder::place(int64_t first_row, const ArrayPtr& chunk) {
  if (chunk->length() == 0) return;
  if (type_.is_list) return place_list(first_row, io::as<arrow::LargeListArray>(*chunk));
  if (type_.is_coded()) return place_codes(first_row, chunk);
  place_nulls(first_row, *chunk);
  const ArrayPtr values = type_.kind == Kind::boolean ? check(arrow::compute::Cast(*chunk, arrow::uint8())) : chunk;
  const int64_t width = type_.width();
  context_.copy(values_.data() + first_row * width, values->data()->buffers[1]->data() + values->offset() * width,
                values->length() * width);
}

void ColumnBuilder::place_nulls(int64_t first_row, const arrow::Array& chunk) {
  if (chunk.null_count() == 0) return;
  const std::lock_guard lock(mutex_);
  validity_.resize(static_cast<size_t>(ceil_div(rows_, 64)), ~uint64_t{0});
  auto* bits = reinterpret_cast<uint8_t*>(validity_.data());
  if (chunk.null_bitmap_data() == nullptr)
    return arrow::bit_util::SetBitsTo(bits, first_row, chunk.length(), false);
  arrow::internal::CopyBitmap(chunk.null_bitmap_data(), chunk.offset(), chunk.length(), bits, first_row);
}

void ColumnBuilder::place_codes(int64_t first_row, const ArrayPtr& chunk) {
  DictionaryEncoding coded;
  if (has_useful_codes(*chunk)) {
    const auto& encoded = io::as<arrow::DictionaryArray>(*chunk);
    const ArrayPtr indices = check(arrow::compute::Cast(*encoded.indices(), arrow::int32()));
    const auto* index = indices->data()->GetValues<int32_t>(1);
    coded = {io::plain_text(encoded.dictionary()), {index, index + chunk->length()}};
    place_nulls(first_row, *chunk);
  } else {
    const ArrayPtr values = type_.kind == Kind::text ? io::plain_text(chunk) : chunk;
    coded = numbered(values, type_);
    place_nulls(first_row, *values);
  }
  uint32_t first_code = 0;  // unsigned, since a null's code may be anything
  {
    const std::lock_guard lock(mutex_);
    first_code = static_cast<uint32_t>(entry_count_);
    check_code_count(entry_count_ += coded.entries->length());
    entries_.push_back(coded.entries);
  }
  for (int32_t& code : coded.codes) code = static_cast<int32_t>(static_cast<uint32_t>(code) + first_code);
  context_.copy(values_.as<int32_t>() + first_row, coded.codes.data(), chunk->length());
}

void ColumnBuilder::place_list(int64_t first_row, const arrow::LargeListArray& chunk) {
  const int64_t rows = chunk.length();
  const Column elements = to_device(context_, chunk.values(), type_.element());
  const Buffer offsets = with_index_type(elements.size, [&]<class Index>(Tag<Index>) -> Buffer {
    return context_.upload(std::vector<Index>(chunk.raw_value_offsets(), chunk.raw_value_offsets() + rows + 1));
  });
  place_nulls(first_row, chunk);
  const std::lock_guard lock(mutex_);
  lists_[first_row] = elements.nested(rows, offsets);
}

Column ColumnBuilder::finish() {
  const Buffer validity = validity_.empty() ? Buffer() : context_.upload(validity_);
  if (type_.is_list) {
    std::vector<Column> parts;
    for (auto& [first_row, part] : std::exchange(lists_, {})) parts.push_back(std::move(part));
    Column list = parts.empty() ? context_.nulls(type_, 0) : concat(context_, parts);
    list.list_validity = validity;
    return list;
  }
  Column flat(type_, rows_, std::move(values_), validity);
  if (type_.is_coded()) flat.dictionary = make_dictionary(std::move(entries_));
  return flat;
}

Column to_device(const Context& context, const ArrayPtr& array, const Type& type) {
  ColumnBuilder builder(context, type, array->length());
  builder.place(0, array);
  return builder.finish();
}

ArrayPtr to_host(const Context& context, const Column& column, int64_t first_row, int64_t rows) {
  if (!column.type.is_list) return fetch_elements(context, column, first_row, rows);
  const bool wide = column.segments().offsets.wide;
  const int64_t width = wide ? 8 : 4;
  const Bytes stored = fetch(context, column.offsets, first_row * width, (rows + 1) * width);
  const Indices ends{stored->data(), wide};
  const Bytes offsets = check(arrow::AllocateBuffer((rows + 1) * 8));
  for (int64_t row = 0; row <= rows; ++row) offsets->mutable_data_as<int64_t>()[row] = ends[row] - ends[0];
  return std::make_shared<arrow::LargeListArray>(io::arrow_type(column.type), rows, offsets,
                                                 fetch_elements(context, column, ends[0], ends[rows] - ends[0]),
                                                 fetch_bits(context, column.list_validity, first_row, rows));
}

}  // namespace warpline::kernels
