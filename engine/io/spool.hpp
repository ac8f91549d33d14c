// Gathers bytes that may be more than memory holds.
#pragma once

#include <arrow/io/memory.h>

#include "io/pending_file.hpp"

namespace warpline::io {

// Past `most_held_bytes`, the blocks go to a nameless temporary file, which is mapped at the end.
class Spool {
 public:
  Spool(int64_t likely_bytes, int64_t most_held_bytes);

  void append(std::string_view block);
  Bytes finish();

 private:
  int64_t most_held_bytes_;
  std::shared_ptr<arrow::io::BufferOutputStream> held_;
  std::optional<PendingFile> spill_;
  Sink spilled_;
};

}  // namespace warpline::io
