// Short names for Arrow's types, and its statuses as exceptions.
#pragma once

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include "warpline/base.hpp"

namespace warpline::io {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using Arrays = std::vector<ArrayPtr>;
using ArrowType = std::shared_ptr<arrow::DataType>;
using ArrowSchema = std::shared_ptr<arrow::Schema>;
using Bytes = std::shared_ptr<arrow::Buffer>;

inline void check(const arrow::Status& status) {
  if (status.ok()) return;
  throw Error(status.message(), status.detail() ? ": " + status.detail()->ToString() : "");
}

template <class T>
T check(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Typed>
const Typed& as(const arrow::Array& array) {
  return static_cast<const Typed&>(array);
}

}  // namespace warpline::io
