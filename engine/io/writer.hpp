// One output file, encoded in blocks on any thread and appended in order.
#pragma once

#include <arrow/io/interfaces.h>

#include <functional>

#include "io/annotation.hpp"
#include "io/compression.hpp"
#include "warpline/schema.hpp"

namespace warpline::io {

using Sink = std::shared_ptr<arrow::io::OutputStream>;

// Adds an encoded block to its file. Blocks are appended one at a time, in order.
using Append = std::function<void()>;

class Writer {
 public:
  virtual ~Writer() = default;

  // The most rows that suit a block.
  virtual int64_t block_rows() const { return 1 << 18; }
  // Several threads may call this at once. Each array has its column's arrow_type(), and there is at least one row.
  virtual Append encode(int64_t rows, const Arrays& columns) = 0;
  // Returns the bytes, if any, that must now replace the start of the file.
  virtual std::string finish() = 0;
};

using WriterPtr = std::unique_ptr<Writer>;

WriterPtr write_parquet(const Sink& sink, const Schema& schema, const Annotations& annotations);
WriterPtr write_ipc(const Sink& sink, const Schema& schema, const Annotations& annotations, bool as_stream);
WriterPtr write_csv(const Sink& sink, const Schema& schema, char delimiter, Compression compression);
WriterPtr write_jsonl(const Sink& sink, const Schema& schema, Compression compression);
WriterPtr write_npy(const Sink& sink, const Schema& schema);

// The schema that other programs expect, with 32-bit offsets for text.
ArrowSchema file_schema(const Schema& schema, const Annotations& annotations);
// A batch in that schema, cut up where its text is too long for one.
arrow::RecordBatchVector file_batches(const ArrowSchema& schema, int64_t rows, const Arrays& columns);

}  // namespace warpline::io
