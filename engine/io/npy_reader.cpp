// NumPy's .npy, and raw values, which are a .npy without its header. Both are read in place if they can be.
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/util/bit_util.h>

#include "io/arrow_types.hpp"
#include "io/input_file.hpp"
#include "io/npy_header.hpp"
#include "io/reader.hpp"
#include "io/strided.hpp"

namespace warpline::io {
namespace {

// Null for a type that cannot be read.
ArrowType element_type(const NpyField& field) {
  const auto sized = [&](Kind smallest) {
    const int doublings = std::countr_zero(static_cast<uint64_t>(field.bytes));
    return arrow_type(static_cast<Kind>(static_cast<int>(smallest) + doublings));
  };
  const bool is_word = field.bytes == 1 || field.bytes == 2 || field.bytes == 4 || field.bytes == 8;
  if (field.code == 'b' && field.bytes == 1) return arrow::boolean();
  if (field.code == 'i' && is_word) return sized(Kind::int8);
  if (field.code == 'u' && is_word) return sized(Kind::uint8);
  if (field.code == 'f' && is_word && field.bytes > 1)
    return field.bytes == 2 ? arrow::float16() : field.bytes == 4 ? arrow::float32() : arrow::float64();
  if (field.code == 'U' || field.code == 'S') return arrow::large_utf8();
  if (field.code == 'M' && field.bytes == 8) {
    if (field.time_unit == "D") return arrow::date32();
    const std::array<std::string_view, 4> units = {"s", "ms", "us", "ns"};
    const auto* unit = std::ranges::find(units, field.time_unit);
    if (unit != units.end()) return arrow::timestamp(static_cast<arrow::TimeUnit::type>(unit - units.begin()));
  }
  return nullptr;
}

void append_utf8(std::string& out, uint32_t code) {
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> trailing) | std::min<uint32_t>(code >> (6 * trailing), 0x3F));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

ArrayPtr decode_text(const NpyField& field, const Bytes& packed, int64_t count) {
  arrow::LargeStringBuilder builder;
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t* cell = packed->data() + i * field.bytes;
    std::string value;
    if (field.code == 'S') value.assign(cell, cell + field.bytes);
    for (int64_t at = 0; field.code == 'U' && at < field.bytes; at += 4)
      append_utf8(value, *reinterpret_cast<const uint32_t*>(cell + at));
    check(builder.Append(value.substr(0, value.find_last_not_of('\0') + 1)));
  }
  const ArrayPtr texts = check(builder.Finish());
  check(texts->ValidateFull());
  return texts;
}

// NumPy's null time, NaT, is the lowest int64.
ArrayPtr decode_times(const ArrowType& type, const Bytes& packed, int64_t count) {
  const Bytes validity = check(arrow::AllocateEmptyBitmap(count));
  for (int64_t i = 0; i < count; ++i)
    arrow::bit_util::SetBitTo(validity->mutable_data(), i, packed->data_as<int64_t>()[i] != INT64_MIN);
  const arrow::Int64Array ticks(count, packed, validity);
  return check(
      (type->id() == arrow::Type::DATE32 ? check(arrow::compute::Cast(ticks, arrow::int32())) : ticks.Slice(0))
          ->View(type));
}

class NpyReader : public Reader {
 public:
  NpyReader(Bytes bytes, const NpyHeader& header) : bytes_(std::move(bytes)) {
    if (header.shape.size() > (header.is_structured ? 1 : 2)) {
      throw Error("it has ", header.shape.size(), " dimensions; a table has 1, or 2 if it is not structured");
    }
    const int64_t rows = header.shape.empty() ? 1 : header.shape[0];
    stride_ = header.record_bytes;
    fields_ = header.fields;
    if (header.shape.size() == 2) spread_columns(header);
    for (NpyField& field : fields_) {
      field.offset += header.data_offset;
      const ArrowType element = element_type(field);
      columns.push_back(
          {field.name, element ? type_of(field.repeats > 0 ? arrow::large_list(element) : element) : Kind::text});
      if (element) continue;
      const std::string unit = field.time_unit.empty() ? "" : "[" + field.time_unit + "]";
      columns.back().ambiguity = {TypeAmbiguity::Cause::unreadable,
                                  text("the NumPy type ", field.code, field.bytes, unit, " cannot be read")};
    }
    rows_per_piece_ =
        std::clamp<int64_t>((int64_t{8} << 20) / std::max<int64_t>(stride_, 1) / 64 * 64, 1024, 1 << 20);
    for (int64_t first = 0; first < rows && !fields_.empty(); first += rows_per_piece_)
      piece_rows.push_back(std::min(rows_per_piece_, rows - first));
  }

  void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    for (int64_t done = 0; done < piece_rows[piece]; done += batch_rows) {
      const int64_t rows = std::min(batch_rows, piece_rows[piece] - done);
      Arrays arrays;
      for (const int column : wanted)
        arrays.push_back(decode(fields_[column], static_cast<int64_t>(piece) * rows_per_piece_ + done, rows));
      consume(rows, arrays);
    }
  }

  int64_t list_elements(size_t piece, int column) const override {
    return piece_rows[piece] * fields_[column].repeats;
  }
  int64_t coded_bytes(size_t piece, int column) const override {
    return std::max(list_elements(piece, column), piece_rows[piece]) * fields_[column].bytes;
  }

 private:
  void spread_columns(const NpyHeader& header) {
    constexpr int64_t most_columns = 1'000'000;
    if (header.shape[1] > most_columns)
      throw Error("it has ", header.shape[1], " columns, and the limit is ", most_columns);
    fields_.assign(static_cast<size_t>(header.shape[1]), header.fields.at(0));
    if (fields_.empty()) return;
    for (int64_t i = 0; i < header.shape[1]; ++i) {
      fields_[i].name = text("c", i);
      fields_[i].offset = i * (header.fortran_order ? header.shape[0] : 1) * header.record_bytes;
    }
    if (!header.fortran_order && header.shape[0] > 0) stride_ *= header.shape[1];
  }

  // The field's values, adjacent, aligned and little-endian.
  Bytes pack(const NpyField& field, int64_t first, int64_t rows) const {
    const int64_t width = field.bytes * std::max<int64_t>(field.repeats, 1);
    const int64_t word = field.code == 'U' ? 4 : field.code == 'S' ? 1 : field.bytes;
    const int64_t start = field.offset + first * stride_;
    if (width == stride_ && !field.big_endian && (bytes_->address() + start) % word == 0)
      return arrow::SliceBuffer(bytes_, start, rows * width);
    Bytes packed = check(arrow::AllocateBuffer(rows * width));
    uint8_t* out = packed->mutable_data();
    copy_strided(out, width, bytes_->data() + start, stride_, width, rows);
    for (int64_t at = 0; field.big_endian && at < rows * width; at += word) std::reverse(out + at, out + at + word);
    return packed;
  }

  ArrayPtr decode(const NpyField& field, int64_t first, int64_t rows) const {
    const Bytes packed = pack(field, first, rows);
    const int64_t count = rows * std::max<int64_t>(field.repeats, 1);
    const ArrowType type = element_type(field);
    ArrayPtr values;
    switch (field.code) {
      case 'U':
      case 'S': values = decode_text(field, packed, count); break;
      case 'M': values = decode_times(type, packed, count); break;
      case 'b': values = check(arrow::compute::Cast(arrow::UInt8Array(count, packed), type)); break;
      default: values = arrow::MakeArray(arrow::ArrayData::Make(type, count, {nullptr, packed}));
    }
    return field.repeats > 0 ? compact_list(check(arrow::FixedSizeListArray::FromArrays(
                                   values, static_cast<int32_t>(field.repeats))))
                             : values;
  }

  Bytes bytes_;
  std::vector<NpyField> fields_;
  int64_t stride_ = 0;
  int64_t rows_per_piece_ = 0;
};

}  // namespace

ReaderPtr read_npy(const Bytes& bytes) {
  return std::make_unique<NpyReader>(bytes, parse_npy_header(std::string_view(*bytes)));
}

ReaderPtr open_npy(const std::filesystem::path& path) { return read_npy(map_file(path)); }

ReaderPtr open_raw(const std::filesystem::path& path, const Type& type) {
  if (type.is_list || !type.is_arithmetic()) throw Error("`raw` takes a number type or bool, not ", type);
  const Bytes bytes = map_file(path);
  if (bytes->size() % type.width() != 0)
    throw Error("its ", bytes->size(), " bytes are not a whole number of ", type, " values");
  NpyHeader header;
  header.fields = {npy_field("value", type)};
  header.shape = {bytes->size() / type.width()};
  header.record_bytes = type.width();
  return std::make_unique<NpyReader>(bytes, header);
}

}  // namespace warpline::io
