// Reads annotations from Parquet metadata, and writes them back.
#pragma once

#include <parquet/metadata.h>

#include "io/reader.hpp"

namespace warpline::io {

// Column i has the leaves from first_leaves[i] up to first_leaves[i + 1].
void read_annotations(const parquet::FileMetaData& metadata, const std::vector<int>& first_leaves,
                      std::vector<FileColumn>& columns);

// Returns `root` with the logical types of `annotations` on its leaves.
std::shared_ptr<parquet::schema::GroupNode> annotate_schema(const parquet::schema::GroupNode& root,
                                                            const Annotations& annotations);

// Returns the value of the GeoParquet key "geo", or nothing if no column is a geometry.
std::string make_geoparquet_metadata(const std::vector<std::string>& names, const Annotations& annotations);

}  // namespace warpline::io
