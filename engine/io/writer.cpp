#include "io/writer.hpp"

#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/json.h>

#include "io/arrow_types.hpp"

namespace warpline::io {

ArrowSchema file_schema(const Schema& schema, const Annotations& annotations) {
  arrow::FieldVector fields;
  for (const Field& field : schema) {
    ArrowType element = field.type.kind == Kind::text ? arrow::utf8() : arrow_type(field.type.element());
    const AnnotationPtr annotation = annotations.empty() ? nullptr : annotations[fields.size()];
    if (annotation && annotation->is_json) element = arrow::extension::json(element);
    fields.push_back(arrow::field(field.name, field.type.is_list ? arrow::large_list(element) : element));
  }
  return arrow::schema(fields);
}

arrow::RecordBatchVector file_batches(const ArrowSchema& schema, int64_t rows, const Arrays& columns) {
  Arrays narrow;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ArrowType& type = schema->field(static_cast<int>(i))->type();
    const auto cast = columns[i]->type()->Equals(type) ? arrow::Result<ArrayPtr>(columns[i])
                                                       : arrow::compute::Cast(*columns[i], type);
    if (!cast.ok() && rows > 1) break;
    narrow.push_back(check(cast));
  }
  if (narrow.size() == columns.size()) return {arrow::RecordBatch::Make(schema, rows, narrow)};

  arrow::RecordBatchVector batches;
  for (const auto& [first, count] : {std::pair<int64_t, int64_t>(0, rows / 2), {rows / 2, rows - rows / 2}}) {
    Arrays half;
    for (const ArrayPtr& column : columns) half.push_back(check(arrow::Concatenate({column->Slice(first, count)})));
    for (const auto& batch : file_batches(schema, count, half)) batches.push_back(batch);
  }
  return batches;
}

}  // namespace warpline::io
