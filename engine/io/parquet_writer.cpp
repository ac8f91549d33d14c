// Writes Parquet with a row group for each block.
//
// Arrow's writer encodes one row group at a time. But it keeps a buffered row group in memory, and asks for its
// place in the file only on closing it. So each row group gets a writer of its own, whose output is let through
// to the file for just that moment, and their footers are joined at the end.
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

#include "io/parquet_annotations.hpp"
#include "io/writer.hpp"

namespace warpline::io {
namespace {

// Drops what is written until it is connected.
class Gate : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    return target != nullptr ? target->Write(data, size) : arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return target != nullptr ? target->Tell() : 0; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  arrow::io::OutputStream* target = nullptr;
};

struct RowGroup {
  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  std::shared_ptr<parquet::arrow::FileWriter> writer;
};

std::shared_ptr<parquet::WriterProperties> properties_for(const Schema& schema) {
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::SNAPPY)->enable_page_checksum()->write_batch_size(1 << 14);
  properties.disable_dictionary()->disable_write_page_index()->max_row_group_length(INT64_MAX);
  for (const Field& field : schema) {
    if (field.type.kind == Kind::text)
      properties.enable_dictionary(field.type.is_list ? field.name + ".list.element" : field.name);
  }
  return properties.build();
}

class ParquetWriter : public Writer {
 public:
  ParquetWriter(Sink sink, const Schema& schema, const Annotations& annotations)
      : sink_(std::move(sink)), schema_(file_schema(schema, annotations)), properties_(properties_for(schema)) {
    // An empty file gives Arrow's choice of the Parquet schema and metadata, to which the annotations are added.
    const auto plain = check(parquet::arrow::FileWriter::Open(
        *schema_, arrow::default_memory_pool(), std::make_shared<Gate>(), properties_, arrow_properties_));
    check(plain->Close());
    root_ = annotate_schema(*plain->metadata()->schema()->group_node(), annotations);
    metadata_ = plain->metadata()->key_value_metadata()->Copy();
    if (const std::string geo = make_geoparquet_metadata(schema.names(), annotations); !geo.empty())
      metadata_->Append("geo", geo);
    check(sink_->Write(magic));
    const RowGroup none = open();
    check(none.writer->Close());
    footer_ = none.writer->metadata();
  }

  Append encode(int64_t rows, const Arrays& columns) override {
    const RowGroup group = open();
    for (const auto& batch : file_batches(schema_, rows, columns)) check(group.writer->WriteRecordBatch(*batch));
    return [this, group] { append(group); };
  }

  std::string finish() override {
    parquet::WriteFileMetaData(*footer_, sink_.get());
    return {};
  }

 private:
  static constexpr std::string_view magic = "PAR1";

  RowGroup open() const {
    RowGroup group;
    std::unique_ptr<parquet::arrow::FileWriter> writer;
    check(parquet::arrow::FileWriter::Make(
        arrow::default_memory_pool(), parquet::ParquetFileWriter::Open(group.gate, root_, properties_, metadata_),
        schema_, arrow_properties_, &writer));
    group.writer = std::move(writer);
    return group;
  }

  void append(const RowGroup& group) {
    group.gate->target = sink_.get();
    const arrow::Status flushed = group.writer->NewBufferedRowGroup();
    group.gate->target = nullptr;
    check(flushed);
    check(group.writer->Close());
    footer_->AppendRowGroups(*group.writer->metadata()->Subset({0}));
  }

  Sink sink_;
  ArrowSchema schema_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::shared_ptr<parquet::ArrowWriterProperties> arrow_properties_ =
      parquet::ArrowWriterProperties::Builder().store_schema()->build();
  std::shared_ptr<parquet::schema::GroupNode> root_;
  std::shared_ptr<arrow::KeyValueMetadata> metadata_;
  std::shared_ptr<parquet::FileMetaData> footer_;
};

}  // namespace

WriterPtr write_parquet(const Sink& sink, const Schema& schema, const Annotations& annotations) {
  return std::make_unique<ParquetWriter>(sink, schema, annotations);
}

}  // namespace warpline::io
