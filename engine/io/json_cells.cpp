#include "io/json_cells.hpp"

#include "io/convert.hpp"
#include "io/json_shape.hpp"
#include "warpline/names.hpp"
#include "warpline/view.hpp"

namespace warpline::io {
namespace {

// Null if any of the first `rows` cells is not a list.
ArrayPtr parse_first(const arrow::LargeStringArray& cells, int64_t rows) {
  std::string lines;
  for (int64_t row = 0; row < rows; ++row) {
    const std::string_view cell = cells.IsValid(row) ? trimmed(cells.GetView(row)) : "";
    lines.append("{\"v\":").append(is_missing_mark(cell) ? "null" : cell).append("}\n");
  }
  try {
    const JsonValues objects = split_json(lines);
    if (std::ssize(objects.rows) != rows || objects.members.size() != 1 ||
        (objects.members[0].forms & ~json_list) != 0)
      return nullptr;
    JsonShape shape(objects, {});
    for (const auto& [name, forms] : shape.find_mixed_columns()) {
      if (are_incompatible(forms)) return nullptr;
    }
    shape.settle({});
    return shape.member_array(0, objects, rows);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

ArrayPtr parse_json_cells(const arrow::LargeStringArray& cells, const Type& type) {
  if (cells.length() == 0) return std::make_shared<arrow::NullArray>(0);
  if (ArrayPtr lists = parse_first(cells, cells.length())) return lists;
  const int64_t row =
      first_where(int64_t{0}, cells.length() - 1, [&](int64_t last) { return !parse_first(cells, last + 1); });
  throw BadValue(row, cells.GetString(row), type);
}

}  // namespace warpline::io
