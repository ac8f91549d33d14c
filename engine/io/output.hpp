// One output of a job. Its errors name the file.
#pragma once

#include "io/format.hpp"
#include "io/pending_file.hpp"

namespace warpline::io {

class Output {
 public:
  Output(const std::filesystem::path& path, Format format, const Schema& schema,
         const Annotations& annotations = {});

  // As for a Writer.
  int64_t block_rows() const { return writer_->block_rows(); }
  Append encode(int64_t rows, const Arrays& columns);
  // Completes and syncs the file, and returns its size. It has no name until it is published.
  int64_t finish();
  PendingFile& file() { return file_; }

 private:
  template <class Action>
  auto naming_file(const Action& action) {
    try {
      return action();
    } catch (const std::exception& error) {
      throw Error(path_.string(), ": ", error.what());
    }
  }

  std::filesystem::path path_;
  PendingFile file_;
  WriterPtr writer_;
};

}  // namespace warpline::io
