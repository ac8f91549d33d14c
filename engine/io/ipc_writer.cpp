// Arrow IPC, as a file or a stream, without compression.
#include <arrow/ipc/writer.h>

#include "io/writer.hpp"

namespace warpline::io {
namespace {

class IpcWriter : public Writer {
 public:
  IpcWriter(const Sink& sink, const Schema& schema, const Annotations& annotations, bool as_stream)
      : schema_(file_schema(schema, annotations)),
        writer_(check(as_stream ? arrow::ipc::MakeStreamWriter(sink, schema_)
                                : arrow::ipc::MakeFileWriter(sink, schema_))) {}

  Append encode(int64_t rows, const Arrays& columns) override {
    return [this, batches = file_batches(schema_, rows, columns)] {
      for (const auto& batch : batches) check(writer_->WriteRecordBatch(*batch));
    };
  }

  std::string finish() override {
    check(writer_->Close());
    return {};
  }

 private:
  ArrowSchema schema_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

WriterPtr write_ipc(const Sink& sink, const Schema& schema, const Annotations& annotations, bool as_stream) {
  return std::make_unique<IpcWriter>(sink, schema, annotations, as_stream);
}

}  // namespace warpline::io
