// unnest: flattens list columns to one row per element, and broadcasts the other columns.
#include <warpline/plugin.hpp>
#include <warpline/segments.hpp>

namespace {

template <class T>
struct BroadcastValue {
  const T* values;

  WARPLINE_HD T operator()(int64_t row, int64_t) const { return values[row]; }
};

struct InputRow {
  int64_t first_row;

  WARPLINE_HD int64_t operator()(int64_t row, int64_t) const { return first_row + row; }
};

struct PositionInList {
  wl::Segments lists;

  WARPLINE_HD int64_t operator()(int64_t row, int64_t element) const { return element - lists.begin(row); }
};

struct IsEmpty {
  wl::Segments lists;

  WARPLINE_HD bool operator()(int64_t row) const { return lists.length(row) == 0; }
};

struct Unnest {
  std::vector<wl::ColumnName> columns;
  std::string row, position;
  std::vector<std::string> lists;

  void declare(wl::Declaration& d) {
    d.summary("Makes a row of each list element, repeating the other columns");
    d.optional("columns", columns, "The lists, which must be equally long in each row. The default is every list");
    d.optional("row", row, "Names a new column of the input row's number, from 0");
    d.optional("position", position, "Names a new column of the place within the list, from 0");
    d.example("columns: [pt, eta]\nrow: event");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    wl::Schema output = plan.input();
    const auto add_list_column = [&](const wl::Field& field) {
      if (std::count(lists.begin(), lists.end(), field.name) > 0) return;
      lists.push_back(plan.read(field).name);
      output.set(field.retyped(field.type.element()));
    };
    plan.each(columns, [&](const wl::ColumnName& name) {
      const wl::Field field = plan.find(name, plan.input());
      if (!field.type.is_list)
        throw wl::JobError(name, "'", field.name, "' is ", field.type, ", not a list that can be unnested");
      add_list_column(field);
    });
    for (const wl::Field& field : plan.input()) {
      if (columns.empty() && field.type.is_list) add_list_column(field);
    }
    if (lists.empty()) throw wl::JobError(plan.step(), "the input has no list to unnest");
    if (!row.empty() && row == position)
      throw wl::JobError(plan.where("position"), "`row` and `position` need different names");
    for (const std::string& name : {row, position}) {
      if (!name.empty()) output.set({name, wl::Kind::int64});
    }
    return output;
  }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Table& input) const {
    const wl::Table aligned = wl::aligned_lists(exec, input.only(lists));
    const wl::Segments segments = aligned.columns[0].segments();
    exec.tally("rows whose lists were empty or null", exec.sum(input.rows, IsEmpty{segments}));
    wl::Table carried_columns = exec.wanted(input);
    for (const std::string& name : lists)
      carried_columns.set(name, wl::Column::pruned(input[name].type, input.rows));

    // Flat columns without nulls are broadcast directly. The others are gathered by row index.
    const wl::RowIndex index(exec, segments);
    wl::Table broadcast_columns(segments.size);
    bool needs_gather = false;
    for (size_t i = 0; i < carried_columns.width(); ++i) {
      wl::Column& column = carried_columns.columns[i];
      const bool is_flat_non_null = !column.type.is_list && !column.validity;
      needs_gather |= !column.is_pruned() && !is_flat_non_null;
      if (column.is_pruned() || !is_flat_non_null) continue;
      broadcast_columns.add(
          carried_columns.names[i], wl::with_width(column.type.width(), [&]<class T>(wl::Tag<T>) {
            return column.holding(index.tabulate(exec, BroadcastValue<T>{column.view<T>().values}));
          }));
      column = wl::Column::pruned(column.type, input.rows);
    }
    const wl::Column rows =
        needs_gather ? wl::rows_of_elements(exec, segments) : wl::Column::pruned(wl::Kind::int32, segments.size);
    wl::Table result = exec.take(carried_columns, rows).with(broadcast_columns);
    for (const std::string& name : lists) result.set(name, aligned[name].elements());
    if (!row.empty()) result.set(row, index.tabulate(exec, InputRow{exec.first_row()}));
    if (!position.empty()) result.set(position, index.tabulate(exec, PositionInList{segments}));
    return result;
  }
};

}  // namespace

WARPLINE_PLUGIN("unnest", Unnest)
