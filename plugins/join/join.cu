// join: order-preserving equi-join (inner, left, outer, semi or anti). The engine matches the keys, and this file
// expands the matches into result rows.
#include <warpline/lookup.hpp>
#include <warpline/plugin.hpp>
#include <warpline/segments.hpp>

namespace {

enum class JoinType : uint8_t { inner, left, outer, semi, anti };

// Returns the number of result rows for an input row.
struct CountResultRows {
  wl::View<int32_t> group;
  wl::Segments match_lists;
  int64_t unmatched_count;

  WARPLINE_HD int64_t operator()(int64_t row) const {
    return group.valid[row] ? match_lists.length(group[row]) : unmatched_count;
  }
};

struct FindLookupRow {
  wl::View<int32_t> group;
  wl::Segments match_lists;
  const int32_t* lookup_rows;
  wl::Indices input_rows;
  wl::Segments results;

  WARPLINE_HD wl::Maybe<int32_t> operator()(int64_t i) const {
    const int64_t row = input_rows[i];
    if (!group.valid[row]) return {};
    return lookup_rows[match_lists.begin(group[row]) + i - results.begin(row)];
  }
};

struct MarkMatched {
  wl::View<int32_t> lookup_rows;
  uint64_t* matched_bits;

  WARPLINE_HD void operator()(int64_t i) const {
    if (lookup_rows.valid[i]) wl::set_shared_bit(matched_bits, lookup_rows[i]);
  }
};

struct IsDuplicateKey {
  wl::View<int64_t> counts;
  wl::Bits has_keys;

  WARPLINE_HD bool operator()(int64_t group) const { return counts[group] > 1 && has_keys[group]; }
};

struct Join {
  wl::Lookup lookup;
  JoinType how = JoinType::inner;
  bool unique = false;

  wl::Schema output;
  std::vector<std::string> payload_columns;  // the lookup's non-key columns, appended to the input's

  void declare(wl::Declaration& d) {
    d.summary("Pairs each row with the lookup rows that have the same key, in order");
    lookup.declare_in(d);
    d.optional("how", how, "What becomes of rows without a match",
               wl::one_of({"inner", "left", "outer", "semi", "anti"}));
    d.optional("unique", unique, "Fails if the lookup repeats a key");
    d.example("lookup: weather\nkeys: [origin, hour]\nhow: left");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(how == JoinType::outer ? wl::Split::whole_table : wl::Split::row_by_row);
    lookup.plan(plan);
    output = plan.input();
    if (how == JoinType::semi || how == JoinType::anti) return output;
    const wl::Schema& lookup_schema = lookup.table.schema;
    for (size_t i = 0; how == JoinType::outer && i < lookup.input_keys.size(); ++i) {
      wl::Type& type = output.fields[output.find(lookup.input_keys[i])].type;
      type = wl::common_type(type, lookup_schema.fields[lookup_schema.find(lookup.lookup_keys[i])].type)
                 .value_or(type);
    }
    for (const wl::Field& field : lookup_schema) {
      if (std::count(lookup.lookup_keys.begin(), lookup.lookup_keys.end(), field.name) > 0) continue;
      std::string name = field.name;
      while (output.has(name) || (name != field.name && lookup_schema.has(name))) name += "_right";
      output.set(field.renamed(name));
      payload_columns.push_back(field.name);
    }
    return output;
  }

  double cpu_seconds(double values) const { return 15e-9 * values; }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Tables& tables) const {
    const wl::Table& lookup_table = tables[lookup.table];
    if (unique) require_unique(exec, lookup_table.only(lookup.lookup_keys));
    const wl::Matches matches =
        exec.match(tables.input().only(lookup.input_keys), lookup_table.only(lookup.lookup_keys));
    const wl::Buffer& matched = matches.positions.validity;
    wl::Table left = exec.wanted(tables.input());
    exec.tally(wl::Lookup::unmatched_rows, left.rows - wl::count_set(exec, matched, left.rows));
    if (how == JoinType::semi) return exec.keep(left, matched);
    if (how == JoinType::anti)
      return exec.keep(left, exec.bitmap(left.rows, wl::IsClear{matches.positions.valid()}));

    wl::Table right = lookup_table.only(payload_columns);
    for (size_t i = 0; i < right.width(); ++i) right.names[i] = output.fields[left.width() + i].name;
    right = exec.wanted(right);
    wl::Column lookup_rows = matches.positions;
    if (matches.repeats) {
      lookup_rows = expand_matches(exec, matches.positions, *matches.repeats, left, right);
    } else if (how == JoinType::inner) {
      lookup_rows.validity = {};
      lookup_rows = exec.keep(wl::Table("", lookup_rows), matched).columns[0];
      left = exec.keep(left, matched);
    }
    const wl::Table joined = left.with(exec.take(right, lookup_rows));
    return how == JoinType::outer ? append_unmatched(exec, joined, lookup_table, right, lookup_rows) : joined;
  }

  // Repeats each row of `left` once for each match, and returns the lookup row of each.
  template <class Exec>
  wl::Column expand_matches(const Exec& exec, const wl::Column& groups, const wl::Column& match_lists,
                            wl::Table& left, const wl::Table& right) const {
    const wl::ListShape results = wl::shape_from_lengths(
        exec, left.rows,
        CountResultRows{groups.view<int32_t>(), match_lists.segments(), how == JoinType::inner ? 0 : 1});
    double row_bytes = 8;
    for (const wl::Column& column : left.with(right).columns)
      row_bytes += column.is_pruned() ? 0 : column.type.is_list ? 4 : column.type.width();
    exec.require_room(row_bytes * static_cast<double>(results.size),
                      wl::text("the join's ", results.size, " rows"));

    const wl::Column input_rows = wl::rows_of_elements(exec, results.segments());
    wl::Column lookup_rows = exec.tabulate(
        results.size, FindLookupRow{groups.view<int32_t>(), match_lists.segments(),
                                    match_lists.view<int32_t>().values, input_rows.indices(), results.segments()});
    if (how == JoinType::inner) lookup_rows.validity = {};
    left = exec.take(left, input_rows);
    return lookup_rows;
  }

  template <class Exec>
  wl::Table append_unmatched(const Exec& exec, wl::Table joined, const wl::Table& lookup_table, wl::Table right,
                             const wl::Column& lookup_rows) const {
    const wl::Bitmap matched_bits = exec.filled_bits(lookup_table.rows, false);
    exec.for_each(lookup_rows.rows, MarkMatched{lookup_rows.view<int32_t>(), matched_bits.data()});
    for (size_t i = 0; i < lookup.input_keys.size(); ++i)
      right.set(lookup.input_keys[i], lookup_table[lookup.lookup_keys[i]]);
    right = exec.keep(exec.wanted(right), exec.bitmap(lookup_table.rows, wl::IsClear{{matched_bits.data()}}));
    wl::Table unmatched(right.rows);
    for (size_t i = 0; i < output.width(); ++i) {
      const wl::Field& field = output.fields[i];
      joined.columns[i] = exec.cast(joined.columns[i], field.type, field.name);
      unmatched.add(field.name, right.has(field.name) ? exec.cast(right[field.name], field.type, field.name)
                                                      : exec.nulls(field.type, right.rows));
    }
    return exec.concat({joined, unmatched});
  }

  template <class Exec>
  static void require_unique(const Exec& exec, const wl::Table& keys) {
    wl::Table groups = exec.reduce(keys, wl::Table(keys.rows), {{"", wl::Function::count}});
    const wl::Column counts = groups.columns.back();
    groups.columns.pop_back();
    groups.names.pop_back();
    wl::Buffer has_keys;
    for (const wl::Column& key : groups.columns) has_keys = wl::both_set(exec, has_keys, key.validity, groups.rows);
    if (const auto group =
            exec.find(groups.rows, IsDuplicateKey{counts.view<int64_t>(), {has_keys.as<uint64_t>()}})) {
      throw wl::Error("`unique` is set, but the lookup has ", exec.download(counts.view<int64_t>().values + *group),
                      " rows with ", exec.describe(groups, *group));
    }
  }
};

}  // namespace

WARPLINE_PLUGIN("join", Join)
