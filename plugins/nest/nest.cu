// nest: converts flat columns to list columns, with segments from grouping by keys or from a column of offsets,
// starts or lengths.
#include <warpline/plugin.hpp>
#include <warpline/segments.hpp>

namespace {

enum class BoundaryKind : uint8_t { offsets, starts, lengths };
constexpr std::array<const char*, 3> boundary_kind_names = {"offsets", "starts", "lengths"};

// A boundary is invalid if it is null or outside [0, rows]. Offsets and starts must also begin at 0 and never
// decrease.
struct IsInvalidBoundary {
  wl::View<int64_t> values;
  int64_t rows;
  bool are_lengths;

  WARPLINE_HD bool operator()(int64_t i) const {
    if (!values.valid[i] || values[i] < 0 || values[i] > rows) return true;
    return !are_lengths && (i == 0 ? values[i] != 0 : values[i] < values[i - 1]);
  }
};

struct BoundaryOrEnd {
  const int64_t* values;
  int64_t count;
  int64_t rows;

  WARPLINE_HD int64_t operator()(int64_t i) const { return i < count ? values[i] : rows; }
};

struct EndsOutOfRange {
  wl::Segments segments;
  int64_t rows;

  WARPLINE_HD bool operator()(int64_t i) const { return segments.end(i) > rows; }
};

struct Nest {
  std::vector<wl::ColumnName> by;
  std::array<wl::Text, 3> sources;

  std::vector<std::string> keys, value_columns;
  BoundaryKind boundary_kind = BoundaryKind::offsets;
  wl::OtherTable table;
  std::string column;

  void declare(wl::Declaration& d) {
    d.summary("Makes a row of each segment, with the other columns as lists");
    d.optional("by", by, "Makes a segment of the rows that share these keys, in ascending order");
    d.optional("offsets", sources[0], "TABLE.COLUMN of n+1 boundaries, from 0 to the number of rows");
    d.optional("starts", sources[1], "TABLE.COLUMN of each segment's first row");
    d.optional("lengths", sources[2], "TABLE.COLUMN of each segment's length");
    d.example("offsets: index.value");
  }

  wl::Schema plan(wl::Plan& plan) {
    const auto is_given = [](const wl::Text& source) { return static_cast<bool>(source); };
    if (std::count_if(sources.begin(), sources.end(), is_given) + (by.empty() ? 0 : 1) != 1) {
      throw wl::JobError(plan.step(), "nest takes one of `by`, `offsets`, `starts` and `lengths`");
    }
    wl::Schema output = plan.read_keys(by);
    keys = output.names();
    for (const wl::Field& field : plan.input()) {
      if (output.has(field.name)) continue;
      if (field.type.is_list)
        throw wl::JobError(plan.step(), "'", field.name,
                           "' is a list already, and lists do not nest; drop or reduce it first");
      output.set(field.retyped(field.type.listed()));
      value_columns.push_back(field.name);
    }
    if (by.empty())
      plan_boundaries(
          plan, static_cast<size_t>(std::find_if(sources.begin(), sources.end(), is_given) - sources.begin()));
    return output;
  }

  void plan_boundaries(wl::Plan& plan, size_t source_index) {
    boundary_kind = static_cast<BoundaryKind>(source_index);
    const wl::Text& source = sources.at(source_index);
    const size_t dot = source.str().find('.');
    if (dot == std::string::npos)
      throw wl::JobError(source, "`", boundary_kind_names.at(source_index), "` takes TABLE.COLUMN, such as ",
                         source.str(), ".value");
    table = plan.table(source, source.str().substr(0, dot));
    const wl::Field field = plan.read(plan.find(source, source.str().substr(dot + 1), table.schema));
    if (field.type.is_list || !field.type.is_integer())
      throw wl::JobError(source, boundary_kind_names.at(source_index), " must be integers, but '", field.name,
                         "' is ", field.type);
    column = field.name;
  }

  double cpu_seconds(double values) const { return keys.empty() ? 0 : 30e-9 * values; }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Tables& tables) const {
    const wl::Table payload = exec.wanted(tables.input().only(value_columns));
    if (!keys.empty()) {
      const wl::Groups groups = exec.group(tables.input().only(keys), payload);
      return groups.keys.with(groups.lists);
    }
    const wl::ListShape shape =
        make_list_shape(exec, exec.cast(tables[table][column], wl::Kind::int64, column), payload.rows);
    wl::Table result(shape.rows);
    for (size_t i = 0; i < payload.width(); ++i) result.add(payload.names[i], shape.fill(payload.columns[i]));
    return result;
  }

  template <class Exec>
  wl::ListShape make_list_shape(const Exec& exec, const wl::Column& boundaries, int64_t rows) const {
    const char* name = boundary_kind_names.at(static_cast<size_t>(boundary_kind));
    const wl::View<int64_t> values = boundaries.view<int64_t>();
    const auto throw_invalid_boundary = [&](int64_t i, const std::string& problem) {
      throw wl::Error(name, "[", i, "] is ", exec.describe(wl::Table("", boundaries), i), ", ", problem);
    };
    if (const auto invalid_index =
            exec.find(boundaries.rows, IsInvalidBoundary{values, rows, boundary_kind == BoundaryKind::lengths})) {
      throw_invalid_boundary(
          *invalid_index,
          wl::text("but ", name, boundary_kind == BoundaryKind::lengths ? " lie from 0" : " start at 0 and rise",
                   " to at most the input's ", rows, " rows"));
    }
    const BoundaryOrEnd boundary{values.values, boundaries.rows, rows};
    if (boundaries.rows == 0 && (rows > 0 || boundary_kind == BoundaryKind::offsets))
      throw wl::Error("there are no ", name, " for the input's ", rows, " rows");
    if (boundary_kind == BoundaryKind::lengths) {
      const wl::ListShape shape = wl::shape_from_lengths(exec, boundaries.rows, boundary);
      if (const auto invalid_index = exec.find(shape.rows, EndsOutOfRange{shape.segments(), rows}))
        throw_invalid_boundary(*invalid_index, wl::text("which runs past the input's ", rows, " rows"));
      if (shape.size != rows)
        throw wl::Error("the lengths add up to ", shape.size, ", but the input has ", rows, " rows");
      return shape;
    }
    const int64_t segments = boundaries.rows - (boundary_kind == BoundaryKind::offsets ? 1 : 0);
    if (boundary_kind == BoundaryKind::offsets && exec.download(values.values + segments) != rows)
      throw_invalid_boundary(segments, wl::text("but the last must be the input's ", rows, " rows"));
    return {wl::make_positions(exec, segments + 1, rows, boundary).values, segments, rows};
  }
};

}  // namespace

WARPLINE_PLUGIN("nest", Nest)
