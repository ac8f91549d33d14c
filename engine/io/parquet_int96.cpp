#include "io/parquet_int96.hpp"

#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>

#include "base/calendar.hpp"

namespace warpline::io {
namespace {

struct Int96Range {
  bool has_nanoseconds = false;
  bool overflows_nanoseconds = false;

  // A value is the nanoseconds of the day, and then the Julian day.
  void add(const parquet::Int96& value) {
    const auto nanoseconds = static_cast<int64_t>(uint64_t{value.value[1]} << 32 | value.value[0]);
    const Int128 days = Int128{static_cast<int32_t>(value.value[2])} - parquet::kJulianToUnixEpochDays;
    const Int128 total = days * seconds_per_day * power_of_ten(9) + nanoseconds;
    has_nanoseconds |= nanoseconds % 1000 != 0;
    overflows_nanoseconds |= total != static_cast<int64_t>(total);
  }
};

Int96Range scan_leaf(parquet::ParquetFileReader& file, int leaf) {
  constexpr int64_t batch_size = 4096;
  std::vector<int16_t> definitions(batch_size), repetitions(batch_size);
  std::vector<parquet::Int96> values(batch_size);
  Int96Range range;
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    const auto row_group = file.RowGroup(group);
    const auto reader = std::static_pointer_cast<parquet::Int96Reader>(row_group->Column(leaf));
    for (int64_t count = 0;
         reader->ReadBatch(batch_size, definitions.data(), repetitions.data(), values.data(), &count) > 0;) {
      for (int64_t i = 0; i < count; ++i) range.add(values[i]);
    }
  }
  return range;
}

// Spark's timestamps are microseconds.
bool is_written_by_spark(const parquet::FileMetaData& metadata) {
  return metadata.key_value_metadata() && metadata.key_value_metadata()->Contains("org.apache.spark.version");
}

}  // namespace

Int96Unit choose_int96_unit(parquet::ParquetFileReader& file) {
  const parquet::FileMetaData& metadata = *file.metadata();
  if (is_written_by_spark(metadata)) return {};
  bool has_nanoseconds = false;
  std::set<int> overflowing_leaves;
  for (int leaf = 0; leaf < metadata.num_columns(); ++leaf) {
    if (metadata.schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    const Int96Range range = scan_leaf(file, leaf);
    has_nanoseconds |= range.has_nanoseconds;
    if (range.overflows_nanoseconds) overflowing_leaves.insert(leaf);
  }
  return has_nanoseconds ? Int96Unit{arrow::TimeUnit::NANO, overflowing_leaves} : Int96Unit{};
}

}  // namespace warpline::io
