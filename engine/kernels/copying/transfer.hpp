// Between Arrow arrays on the host and columns on the device.
#pragma once

#include <map>
#include <mutex>

#include "io/arrow.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {

// Assembles a column from chunks that arrive in any order, from any thread.
class ColumnBuilder {
 public:
  ColumnBuilder(const Context& context, const Type& type, int64_t rows);

  // The chunk is as io::convert() gives it.
  void place(int64_t first_row, const io::ArrayPtr& chunk);
  Column finish();

 private:
  void place_list(int64_t first_row, const arrow::LargeListArray& chunk);
  void place_codes(int64_t first_row, const io::ArrayPtr& chunk);
  void place_nulls(int64_t first_row, const arrow::Array& chunk);

  Context context_;
  Type type_;
  int64_t rows_;
  Array<uint8_t> values_;  // flat values go straight to their place

  std::mutex mutex_;
  std::vector<uint64_t> validity_;
  Chunks entries_;
  int64_t entry_count_ = 0;
  std::map<int64_t, Column> lists_;  // whose place is not known until all have come
};

Column to_device(const Context& context, const io::ArrayPtr& array, const Type& type);

// Some rows, with io::arrow_type(). On the CPU they share the column's memory.
io::ArrayPtr to_host(const Context& context, const Column& column, int64_t first_row, int64_t rows);

}  // namespace warpline::kernels
