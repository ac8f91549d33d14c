// Equi-join: matches the keys of two tables, for any key types and any total key width.
#include "expr/operators.hpp"
#include "kernels/expression/scalar_math.cuh"
#include "kernels/join/join_index.cuh"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

// A value that the other side's type cannot represent matches nothing, so it becomes null.
template <class To>
struct ConvertOrNull {
  View<uint64_t> values;
  Domain source_domain;

  WARPLINE_HD Maybe<To> operator()(int64_t row) const {
    const Checked result = convert_value(values[row], source_domain, kind_of<To>(), {INT64_MIN, INT64_MAX}, true);
    return {bit_cast<To>(result.bits), values.valid[row] && result.fault == Fault::none};
  }
};

template <class To>
Column convert_or_null(const Context& context, const Column& column, const std::string& name) {
  if (column.type.kind == kind_of<To>() || column.type.width() < 8)
    return context.cast(column, kind_of<To>(), name);
  return dispatch_device(context, [&](const auto& exec) {
    return exec.tabulate(column.rows, ConvertOrNull<To>{column.view<uint64_t>(), expr::domain_of(column.type)});
  });
}

// A time beyond the range of the finer unit, such as the year 9999 in nanoseconds, can match nothing.
Column rescale_or_null(const Context& context, const Column& times, const Type& type, const std::string& name) {
  const int64_t ratio = expr::ticks_per_day(type) / expr::ticks_per_day(times.type);
  if (ratio == 1) return context.cast(times, type, name);
  const expr::TermPtr value = expr::column_term(name, times.type);
  const auto compare = [&](expr::Op op, int64_t limit) {
    return expr::make(op, Kind::boolean, {value, expr::integer_term(limit / ratio)});
  };
  const expr::TermPtr fits =
      expr::make(expr::Op::logical_and, Kind::boolean,
                 {compare(expr::Op::greater_equal, INT64_MIN), compare(expr::Op::less_equal, INT64_MAX)});
  return evaluate(context, *expr::choose(fits, expr::converted(value, type, true), expr::null_term()),
                  Table(name, times), name);
}

void make_comparable(const Context& context, Column& a, Column& b, const std::string& name) {
  if (a.type.kind == Kind::text && b.type.kind == Kind::text) {
    encode_join_keys(context, a, b);
    return;
  }
  const std::optional<Type> common = common_type(a.type, b.type);
  if (!common) throw Error("the key '", name, "' is ", a.type, " on one side and ", b.type, " on the other");
  if (a.type == b.type || (common->is_integer() && common->kind != Kind::uint64)) return;
  for (Column* column : {&a, &b}) {
    if (common->is_time()) {
      *column = rescale_or_null(context, *column, *common, name);
    } else if (common->is_float()) {
      *column = convert_or_null<double>(context, *column, name);
    } else if (column->type.kind == Kind::uint64) {
      *column = convert_or_null<int64_t>(context, *column, name);
    }
  }
}

Table select_column_range(const Table& table, size_t begin, size_t end) {
  Table selected(table.rows);
  for (size_t i = begin; i < end; ++i) selected.add(table.names[i], table.columns[i]);
  return selected;
}

}  // namespace

JoinKeys::JoinKeys(const Context& context, Table keys, Table lookup)
    : context_(context), keys_(std::move(keys)), lookup_(std::move(lookup)) {
  if (lookup_.rows > INT32_MAX)
    throw Error("the lookup has ", lookup_.rows, " rows, and the limit is ", INT32_MAX,
                "; make the smaller table the lookup");
  for (size_t i = 0; i < keys_.width(); ++i)
    make_comparable(context, keys_.columns[i], lookup_.columns[i], keys_.names[i]);
  std::vector<PackedKeyLayout> layouts = compute_key_layouts(context, lookup_, {}, false);
  if (layouts.size() > 1) {
    // The keys exceed one word: each half of the key columns is replaced by the index of its match, which takes 31
    // bits.
    Table compressed_keys(keys_.rows), compressed_lookup(lookup_.rows);
    const size_t middle = keys_.width() / 2;
    for (const auto& [begin, end] : {std::pair<size_t, size_t>(0, middle), std::pair(middle, keys_.width())}) {
      const Table half = select_column_range(lookup_, begin, end);
      const Table distinct = get_distinct_rows(context, half);
      compressed_keys.add("", kernels::match(context, select_column_range(keys_, begin, end), distinct).positions);
      compressed_lookup.add("", kernels::match(context, half, distinct).positions);
    }
    keys_ = std::move(compressed_keys);
    lookup_ = std::move(compressed_lookup);
    layouts = compute_key_layouts(context, lookup_, {}, false);
  }
  layout_ = layouts[0];
}

JoinIndex JoinKeys::build_index(const uint32_t* values, const Table& payload, bool with_order,
                                std::optional<Grouping>& groups) const {
  if (std::optional<JoinIndex> index = build_join_index(context_, keys_, lookup_, layout_, values)) return *index;
  groups = group(context_, lookup_, payload, with_order);
  return build_join_index(context_, keys_, groups->keys, layout_.rebind_columns(groups->keys), nullptr).value();
}

Matches match(const Context& context, const Table& keys, const Table& lookup_keys) {
  const JoinKeys join_keys(context, keys, lookup_keys);
  std::optional<Grouping> groups;
  const JoinIndex index = join_keys.build_index(nullptr, Table(lookup_keys.rows), true, groups);
  Matches matches{find_matching_rows(context, index.probe, keys.rows), {}};
  if (!groups) return matches;
  const int64_t rows = lookup_keys.rows;
  const Column order =
      groups->order.is_pruned()
          ? dispatch_device(context,
                            [&](const auto& exec) { return make_positions(exec, rows, rows, RowNumber{}); })
          : groups->order;
  matches.repeats = order.nested(groups->keys.rows, groups->offsets);
  return matches;
}

}  // namespace warpline::kernels
