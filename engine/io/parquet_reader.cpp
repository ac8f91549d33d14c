// Reads Parquet, through Arrow. A piece is a row group.
#include <arrow/io/file.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include "io/arrow_types.hpp"
#include "io/flatten.hpp"
#include "io/input_file.hpp"
#include "io/parquet_annotations.hpp"
#include "io/parquet_int96.hpp"
#include "io/parquet_leaf.hpp"
#include "io/parquet_pages.hpp"
#include "io/reader.hpp"
#include "io/virtual_columns.hpp"

namespace warpline::io {
namespace {

class ParquetReader : public Reader {
 public:
  explicit ParquetReader(std::filesystem::path path) : path_(std::move(path)) {
    const auto bytes = check(arrow::io::ReadableFile::Open(path_));
    version_ = get_file_version(bytes->file_descriptor());
    auto parquet_file = open(bytes);
    const Int96Unit int96 = choose_int96_unit(*parquet_file);
    int96_unit_ = int96.unit;
    const auto file = with_arrow(std::move(parquet_file), parquet::kArrowDefaultBatchSize);
    metadata_ = file->parquet_reader()->metadata();
    ArrowSchema schema;
    check(file->GetSchema(&schema));
    fields_ = flatten(schema->fields());
    columns = columns_of(fields_);
    first_leaf_ = first_leaves(fields_);
    read_annotations(*metadata_, first_leaf_, columns);
    for (const int leaf : int96.overflowing_leaves) {
      FileColumn& column = columns[std::ranges::upper_bound(first_leaf_, leaf) - first_leaf_.begin() - 1];
      column.ambiguity = {TypeAmbiguity::Cause::unreadable,
                          "its INT96 timestamps have nanoseconds, which int64 holds only from 1677 to 2262"};
    }
    for (int group = 0; group < metadata_->num_row_groups(); ++group) piece_rows.push_back(checked_rows(group));
    require_one_file(*bytes, "PAR1", listed_bytes());
  }

  void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    // Each read opens the file anew, so that a thousand files need no thousand descriptors.
    const auto bytes = check(arrow::io::ReadableFile::Open(path_));
    require_file_version(bytes->file_descriptor(), version_);
    read_row_group(bytes, piece, wanted, batch_rows, consume);
    require_file_version(bytes->file_descriptor(), version_);
  }

  std::shared_ptr<const arrow::KeyValueMetadata> get_metadata() const { return metadata_->key_value_metadata(); }

  int64_t list_elements(size_t piece, int column) const override {
    return std::clamp<int64_t>(
        metadata_->RowGroup(static_cast<int>(piece))->ColumnChunk(first_leaf_[column])->num_values(), 0,
        most_claimed);
  }

  int64_t coded_bytes(size_t piece, int column) const override {
    const auto group = metadata_->RowGroup(static_cast<int>(piece));
    int64_t bytes = 0;
    for (int leaf = first_leaf_[column]; leaf < first_leaf_[column + 1]; ++leaf)
      bytes += std::clamp<int64_t>(group->ColumnChunk(leaf)->total_uncompressed_size(), 0, most_claimed);
    return bytes;
  }

 private:
  void read_row_group(const std::shared_ptr<arrow::io::RandomAccessFile>& bytes, size_t piece,
                      const std::vector<int>& wanted, int64_t batch_rows, const Consume& consume) const {
    auto file = open(bytes);
    const auto group = open_row_group(*file, static_cast<int>(piece), bytes, properties());
    std::vector<std::unique_ptr<LeafReader>> direct;
    std::vector<int> other_leaves;
    for (const int column : wanted) {
      if (direct.emplace_back(open_leaf(*group, first_leaf_[column], fields_[column]->type()))) continue;
      for (int leaf = first_leaf_[column]; leaf < first_leaf_[column + 1]; ++leaf) other_leaves.push_back(leaf);
    }
    const auto arrow_file = other_leaves.empty() ? nullptr : with_arrow(std::move(file), batch_rows);
    const auto others =
        arrow_file ? check(arrow_file->GetRecordBatchReader({static_cast<int>(piece)}, other_leaves)) : nullptr;
    for (int64_t left = piece_rows[piece]; left > 0;) {
      const auto batch = others ? check(others->Next()) : nullptr;
      if (others && !batch) return;
      const int64_t rows = batch ? batch->num_rows() : std::min(left, batch_rows);
      consume(rows, gather(direct, rows, batch ? flatten(batch->columns()) : Arrays()));
      left -= rows;
    }
    if (std::ranges::any_of(direct, [](const auto& leaf) { return leaf && leaf->has_more(); }))
      throw Error("it holds more rows than it claims");
  }

  // Takes each column from its own reader, or else from `others` in turn.
  static Arrays gather(const std::vector<std::unique_ptr<LeafReader>>& direct, int64_t rows, const Arrays& others) {
    Arrays arrays;
    size_t next = 0;
    for (const auto& leaf : direct) {
      arrays.push_back(leaf ? leaf->next(rows) : others.at(next++));
      if (!leaf && type_of(arrays.back()->type()).is_coded()) check(arrays.back()->ValidateFull());
    }
    return arrays;
  }

  std::unique_ptr<parquet::ParquetFileReader> open(std::shared_ptr<arrow::io::RandomAccessFile> bytes) const {
    return parquet::ParquetFileReader::Open(std::move(bytes), properties(), metadata_);
  }

  static parquet::ReaderProperties properties() {
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    properties.enable_buffered_stream();  // or a huge row group would be read whole
    properties.set_buffer_size(1 << 16);
    return properties;
  }

  std::unique_ptr<parquet::arrow::FileReader> with_arrow(std::unique_ptr<parquet::ParquetFileReader> file,
                                                         int64_t batch_rows) const {
    parquet::ArrowReaderProperties properties;
    properties.set_batch_size(batch_rows);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    properties.set_coerce_int96_timestamp_unit(int96_unit_);
    return check(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(file), properties));
  }

  // The footer, and all up to the end of the last column chunk.
  int64_t listed_bytes() const {
    if (metadata_->num_row_groups() == 0 || metadata_->num_columns() == 0) return metadata_->size();
    const auto last =
        metadata_->RowGroup(metadata_->num_row_groups() - 1)->ColumnChunk(metadata_->num_columns() - 1);
    const int64_t start = last->has_dictionary_page() ? last->dictionary_page_offset() : last->data_page_offset();
    return metadata_->size() + std::clamp<int64_t>(start, 0, most_claimed) +
           std::clamp<int64_t>(last->total_compressed_size(), 0, most_claimed);
  }

  // Memory is set aside by this count, before any page can disprove it.
  int64_t checked_rows(int index) const {
    const auto group = metadata_->RowGroup(index);
    const int64_t rows = group->num_rows();
    if (rows < 0 || rows > most_claimed ||
        (group->num_columns() > 0 && group->ColumnChunk(0)->num_values() < rows)) {
      throw Error("row group ", index, " claims ", rows, " rows, which its columns do not hold");
    }
    return rows;
  }

  std::filesystem::path path_;
  FileVersion version_;
  arrow::TimeUnit::type int96_unit_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  arrow::FieldVector fields_;
  std::vector<int> first_leaf_;
};

}  // namespace

ReaderPtr open_parquet(const std::filesystem::path& path) {
  auto reader = std::make_unique<ParquetReader>(path);
  const auto metadata = reader->get_metadata();
  return add_range_index(std::move(reader), metadata);
}

}  // namespace warpline::io
