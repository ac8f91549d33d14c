// Columns that a file implies but does not store: Hive partition keys and a pandas RangeIndex.
#pragma once

#include "io/dataset.hpp"

namespace warpline::io {

// Appends the named RangeIndex that the "pandas" key of `metadata` describes, if there is one.
ReaderPtr add_range_index(ReaderPtr reader, const std::shared_ptr<const arrow::KeyValueMetadata>& metadata);

// Appends a column for each directory `key=value` in partition_paths[i] to files[i], unless that file stores the
// column. A key's type is inferred from its values in all the paths.
void add_partition_keys(std::vector<DataFile>& files, const std::vector<std::filesystem::path>& partition_paths);

}  // namespace warpline::io
