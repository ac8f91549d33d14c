// Between Arrow's many types and Warpline's few.
#pragma once

#include <optional>

#include "io/arrow.hpp"
#include "warpline/type.hpp"

namespace warpline::io {

// Anything that no step computes on is opaque, and arrow_type() gives the original back.
Type type_of(const ArrowType& type);

// Text is large_utf8 and a list is a large_list, so that no batch is too big for its offsets.
ArrowType arrow_type(const Type& type);

// As common_type(), and also for opaque types that differ only in width or layout.
std::optional<Type> merge_types(const Type& a, const Type& b);

bool is_any_list(const arrow::DataType& type);
bool is_extension(const arrow::DataType& type, std::string_view name);

// Any layout of list as a large_list whose offsets start at 0 and whose null rows are empty.
std::shared_ptr<arrow::LargeListArray> compact_list(const ArrayPtr& list);

// The lists of `shape` with other elements.
ArrayPtr with_elements(const arrow::LargeListArray& shape, const ArrayPtr& elements);

// An array's validity from bit 0, or null if it has no nulls.
Bytes validity_of(const arrow::Array& array);

}  // namespace warpline::io
