// What a file states about a column beyond its engine type. Outputs repeat it for a column that steps only carry.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace parquet {
class LogicalType;
}

namespace warpline::io {

struct Annotation {
  bool is_json = false;
  // For each Parquet leaf column, a logical type that Arrow has no type for, such as INTERVAL or GEOMETRY; or null.
  std::vector<std::shared_ptr<const parquet::LogicalType>> logical_types{};
  std::string geoparquet{};  // a GeoParquet "geo" object with this column alone
};

using AnnotationPtr = std::shared_ptr<const Annotation>;
using Annotations = std::vector<AnnotationPtr>;  // for each column, or empty

// Returns `a` if both are equal, and otherwise null.
AnnotationPtr intersect_annotations(const AnnotationPtr& a, const AnnotationPtr& b);

}  // namespace warpline::io
