#include "io/reader.hpp"

#include <arrow/io/interfaces.h>

#include <numeric>

#include "io/arrow_types.hpp"

namespace warpline::io {
namespace {

class EmptyReader : public Reader {
 public:
  explicit EmptyReader(std::vector<FileColumn> file_columns) { columns = std::move(file_columns); }

  void read(size_t, const std::vector<int>&, int64_t, const Consume&) const override {}
  int64_t list_elements(size_t, int) const override { return 0; }
  int64_t coded_bytes(size_t, int) const override { return 0; }
};

}  // namespace

std::string Reader::locate(size_t piece, int64_t row, int) const {
  return text("row ", std::accumulate(piece_rows.begin(), piece_rows.begin() + static_cast<int64_t>(piece), row));
}

int64_t Reader::per_coded_column(int64_t bytes) const {
  std::call_once(counted_once_,
                 [&] { coded_columns_ = std::ranges::count_if(columns, &Type::is_coded, &FileColumn::type); });
  return bytes / std::max<int64_t>(coded_columns_, 1);
}

std::vector<FileColumn> columns_of(const arrow::FieldVector& flat_fields) {
  std::vector<FileColumn> columns;
  for (const auto& field : flat_fields) {
    const ArrowType& element = is_any_list(*field->type()) ? field->type()->field(0)->type() : field->type();
    columns.push_back({field->name(), type_of(field->type()), element->id() == arrow::Type::NA});
    if (is_extension(*field->type(), "arrow.json")) columns.back().annotation = std::make_shared<Annotation>(true);
  }
  return columns;
}

void consume_in_slices(int64_t rows, const Arrays& arrays, int64_t batch_rows, const Consume& consume) {
  for (int64_t first = 0; first < rows; first += batch_rows) {
    Arrays slices;
    for (const ArrayPtr& array : arrays) slices.push_back(array->Slice(first, batch_rows));
    consume(std::min(batch_rows, rows - first), slices);
  }
}

int64_t count_elements(const arrow::Array& array) {
  const auto span = [&](const auto& list) -> int64_t {
    return list.value_offset(list.length()) - list.value_offset(0);
  };
  if (array.length() == 0) return 0;
  switch (array.type_id()) {
    case arrow::Type::LIST: return span(as<arrow::ListArray>(array));
    case arrow::Type::LARGE_LIST: return span(as<arrow::LargeListArray>(array));
    case arrow::Type::FIXED_SIZE_LIST: return span(as<arrow::FixedSizeListArray>(array));
    default: return array.length();
  }
}

ReaderPtr without_rows(std::vector<FileColumn> columns) {
  return std::make_unique<EmptyReader>(std::move(columns));
}

void require_one_file(arrow::io::RandomAccessFile& file, std::string_view magic, int64_t listed_bytes) {
  constexpr int64_t block_bytes = 1 << 20;
  const std::string seam = text(magic, magic);
  const int64_t unlisted = check(file.GetSize()) - std::max<int64_t>(listed_bytes, 0);
  for (int64_t at = 0; at < unlisted; at += block_bytes) {
    const Bytes block = check(file.ReadAt(at, std::min(unlisted - at, block_bytes) + std::ssize(seam)));
    if (std::string_view(*block).find(seam) != std::string_view::npos)
      throw Error("it is several files joined end to end; keep them apart, and name them with a glob");
  }
}

}  // namespace warpline::io
