// Sorting, grouping, joins and keyed combine.
#include "kernels/kernels.hpp"
#include "kernels/strings/dictionary.hpp"
#include "support/reference.hpp"

namespace warpline::testing {
namespace {

using Names = std::vector<std::string>;
using Rows = std::vector<size_t>;
constexpr size_t no_row = SIZE_MAX;

struct KeyedSample : Sample {
  Names names;
  std::vector<Json> keys;

  KeyedSample(Random& random, const Names& types, int64_t rows, const Random::Spread& spread) {
    for (const std::string& type : types)
      add(names.emplace_back(text("k", names.size())), type, keys.emplace_back(random.values(type, rows, spread)));
  }
  std::string by() const { return "[" + joined(names) + "]"; }
};

Names random_types(Random& random) {
  Names types(random.pick<size_t>({1, 1, 2, 3, 9}));
  for (std::string& type : types)
    type = random.chance(0.3) ? random.pick<std::string>({"text", "bool", "date", "timestamp"})
                              : random.pick(number_types);
  return types;
}

Random::Spread random_spread(Random& random) {
  return {random.pick<int64_t>({0, 2, 30, 100'000}), random.pick<double>({0, 0, 0.2}),
          random.pick<double>({0, 0, 0.3})};
}

int64_t random_rows(Random& random) { return random.pick<int64_t>({0, 1, 63, 257, 2100, 5000}); }

TEST_CASE("sort is stable on any keys, and carries any columns") {
  Random random(10);
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const int64_t rows = random_rows(random);
    KeyedSample sample(random, random_types(random), rows, random_spread(random));
    if (round % 3 > 0) sample.add("v", "int32", random.values("int32", rows, {.nulls = round % 2 * 0.1}));
    if (round % 3 > 1)
      sample.add("list", "list<text>", random.lists("text", std::vector<int64_t>(rows, round % 4), {.nulls = 0.2}));
    Names by;
    std::vector<bool> descending;
    for (const std::string& name : sample.names)
      by.push_back(name + (descending.emplace_back(random.chance(0.4)) ? " desc" : ""));
    Rows order = reference::order(sample.keys, descending);
    const size_t limit = order.size() / random.pick<size_t>({1, 1, 3, 64, 200, 2000});
    order.resize(limit);
    const std::string step = text("{plugin: sort, by: [", joined(by), "], limit: ", limit, "}");
    const Table sorted = workbench().run(step, sample.table), again = workbench().run(step, sorted);
    for (const auto& [name, values] : sample.values.items()) {
      CHECK_SAME(values_of(sorted[name]), reference::pick(values, order));
      CHECK((again[name].values == sorted[name].values));  // the order is remembered, so nothing moves
    }
  }
}

TEST_CASE("the first few rows by text or wide keys are those of a whole sort, through ties and nulls") {
  Random random(14);
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const Names types = std::vector<Names>{
        {"text"}, {"text", "int8"}, {"float32", "text"}, {"float64"}, {"int8", "float64"}}[round % 5];
    const Random::Spread spread{random.pick<int64_t>({1, 40, 100'000}), random.pick<double>({0, 0.3, 0.995})};
    KeyedSample sample(random, types, 3000, spread);
    sample.add("v", "int32", random.values("int32", 3000, {}));
    std::vector<bool> descending(types.size());
    descending[0] = random.chance(0.5);
    Rows order = reference::order(sample.keys, descending);
    order.resize(random.pick<size_t>({1, 7, 46}));
    const Table first = workbench().run(text("{plugin: sort, by: [k0", descending[0] ? " desc" : "",
                                             types.size() > 1 ? ", k1" : "", "], limit: ", order.size(), "}"),
                                        sample.table);
    for (const auto& [name, values] : sample.values.items())
      CHECK_SAME(values_of(first[name]), reference::pick(values, order));
  }
}

TEST_CASE("the first few rows by a few words are right whether or not the rows come in order") {
  const Table input =
      workbench().run(R"({plugin: map, compute: {w: 'if(id < 5000, "elm", "ash")'}})",
                      workbench().run("{plugin: generate, rows: 9000, columns: {id: {sequence: 0}}}"));
  const auto first_ids = [&](const char* by) {
    return values_of(workbench().run(text("{plugin: sort, by: [", by, "], limit: 3}"), input)["id"]);
  };
  CHECK_SAME(first_ids("w desc"), Json({0, 1, 2}));
  CHECK_SAME(first_ids("w desc, id"), Json({0, 1, 2}));
  CHECK_SAME(first_ids("w"), Json({5000, 5001, 5002}));
  CHECK_SAME(first_ids("w desc, id desc"), Json({4999, 4998, 4997}));
}

TEST_CASE("a sort stays stable where threads and blocks share the rows") {
  const Table input =
      workbench().run("{plugin: generate, rows: 700000, columns: {k: {uniform: [-20, 20]}, id: {sequence: 0}}}");
  const Table pairs = workbench().run("{plugin: segmented_scan, compute: {k0: lag(k), id0: lag(id)}}",
                                      workbench().run("{plugin: sort, by: k}", input));
  CHECK_EQ(workbench().run("{plugin: filter, where: k0 < k or k0 == k and id0 < id}", pairs).rows, input.rows - 1);
}

TEST_CASE("text of many chunks and words is recoded by all threads alike") {
  const auto words = [](int seed) {
    const Table numbers = workbench().run(
        text("{plugin: generate, rows: 30000, seed: ", seed, ", columns: {n: {uniform: [99990000, 100010000]}}}"));
    return workbench().run("{plugin: map, compute: {w: text(n)}}", numbers);
  };
  const Table both = workbench().run("{plugin: concat, tables: [t, u]}", {{"t", words(1)}, {"u", words(2)}});
  const Table sorted = workbench().run("{plugin: sort, by: w}", both);
  CHECK_EQ(workbench().run("{plugin: filter, where: int64(w) == n}", sorted).rows, both.rows);
  CHECK(std::ranges::is_sorted(values_of(sorted["w"]).get<std::vector<std::string>>()));
}

TEST_CASE("a grouped scan of many shuffled rows puts each result back in its row" * doctest::test_suite("huge")) {
  const Table input = workbench().run(
      text("{plugin: generate, rows: ", on_gpu() ? 40'000'000 : 300'000, ", columns: {id: {sequence: 0}}}"));
  const Table scanned = workbench().run("{plugin: segmented_scan, by: k, compute: {n: count(), before: lag(id)}}",
                                        workbench().run("{plugin: map, compute: {k: id % 1000}}", input));
  CHECK_EQ(workbench()
               .run("{plugin: filter, where: 'n == id // 1000 + 1 and coalesce(before, k - 1000) == id - 1000'}",
                    scanned)
               .rows,
           input.rows);
}

TEST_CASE("a sort keeps negative zero, and a remembered order does not outlive its rows") {
  const Table sorted =
      workbench().run("{plugin: sort, by: k}",
                      Sample().add("k", "float64", {1.0, -0.0, 0.0, -1.0}).add("v", "int8", {1, 2, 3, 4}).table);
  CHECK(std::signbit(values_of(sorted["k"])[1].get<double>()));
  CHECK_SAME(values_of(workbench().run("{plugin: sort, by: k desc}", sorted)["v"]), {1, 2, 3, 4});
  const Table twice = workbench().run("{plugin: concat, tables: [t, t]}", sorted);
  CHECK_SAME(values_of(workbench().run("{plugin: sort, by: k}", twice)["v"]), {4, 4, 2, 3, 2, 3, 1, 1});
}

void check_grouped_reduce(const KeyedSample& sample, const std::string& type, const Names& functions) {
  Names entries;
  for (const std::string& function : functions)
    entries.push_back(function + ": " + reference::call(function, type));
  Workbench::Prepared step(
      workbench(), text("{plugin: segmented_reduce, by: ", sample.by(), ", compute: {", joined(entries), "}}"),
      {{"t", sample.table}});
  std::vector<Table> results{step.run()};
  if (std::ranges::count(functions, "median") == 0) {
    const Context& context = workbench().context;
    const int64_t cut = sample.table.rows / 3;
    const Table states = context.concat(
        {step.run_on(kernels::slice(context, sample.table, 0, cut), WL_PARTIAL),
         step.run_on(kernels::slice(context, sample.table, cut, sample.table.rows - cut), WL_PARTIAL)});
    results.push_back(step.run_on(step.run_on(states, WL_MERGE), WL_FINISH));
  }
  const std::vector<Rows> groups = reference::groups(sample.keys);
  Rows firsts;
  for (const Rows& group : groups) firsts.push_back(group[0]);
  for (const Table& result : results) {
    for (size_t i = 0; i < sample.keys.size(); ++i)
      CHECK_SAME(values_of(result[sample.names[i]]), reference::pick(sample.keys[i], firsts));
    for (const std::string& function : functions) {
      CAPTURE(function);
      Json wanted = Json::array();
      for (const Rows& group : groups)
        wanted.push_back(reference::reduce(function, type, reference::pick(sample.values["x"], group)));
      CHECK_SAME(values_of(result[function]), wanted, 1e-11);
    }
  }
}

TEST_CASE("grouped reductions and scans agree with the reference, whole or merged from parts") {
  Random random(11);
  for (int round = 0; round < 50; ++round) {
    CAPTURE(round);
    const int64_t rows = random_rows(random);
    KeyedSample sample(random, random_types(random), rows, random_spread(random));
    const std::string type = random.pick(number_types);
    sample.add("x", type, random.values(type, rows, {.nulls = round % 2 * 0.3}));
    check_grouped_reduce(sample, type, {"min", "max"});
    check_grouped_reduce(sample, type, {"min", "count", "rows"});
    check_grouped_reduce(sample, type, {"sum", "mean", "var"});
    check_grouped_reduce(
        sample, type, round % 2 == 0 ? Names{"first", "last", "std"} : Names{"median", "argmax", "count_distinct"});

    const bool reverse = random.chance(0.5);
    const Table scanned =
        workbench().run(text("{plugin: segmented_scan, by: ", sample.by(), ", reverse: ", Json(reverse),
                             ", compute: {sum: sum(x), rows: count(), fill: fill(x)}}"),
                        sample.table);
    for (const std::string function : {"sum", "rows", "fill"}) {
      Json wanted = sample.values["x"];
      for (const Rows& group : reference::groups(sample.keys)) {
        const Json results =
            reference::scan(function, type, reference::pick(sample.values["x"], group), reverse, false);
        for (size_t i = 0; i < group.size(); ++i) wanted[group[i]] = results[i];
      }
      CHECK_SAME(values_of(scanned[function]), wanted);
    }
  }
}

TEST_CASE("the extremes of text in groups agree with the reference, whole or merged from parts") {
  Random random(15);
  for (int round = 0; round < 12; ++round) {
    CAPTURE(round);
    const int64_t rows = random_rows(random);
    KeyedSample sample(random, random_types(random), rows, random_spread(random));
    sample.add("x", "text", random.values("text", rows, random_spread(random)));
    if (round % 3 == 0) sample.table = kernels::sort_dictionaries(workbench().context, sample.table);
    check_grouped_reduce(sample, "text", {"min", "max", "count"});
    check_grouped_reduce(sample, "text", {"first", "last"});
  }
}

// For each input row, the lookup rows that match.
std::vector<Rows> matches_of(const KeyedSample& input, const KeyedSample& lookup) {
  std::vector<Rows> all(input.keys[0].size());
  for (size_t row = 0; row < all.size(); ++row) {
    for (size_t other = 0; other < lookup.keys[0].size(); ++other) {
      bool is_match = true;
      for (size_t i = 0; is_match && i < input.keys.size(); ++i)
        is_match = !input.keys[i][row].is_null() && compare(input.keys[i][row], lookup.keys[i][other]) == 0;
      if (is_match) all[row].push_back(other);
    }
  }
  return all;
}

std::pair<KeyedSample, KeyedSample> random_sides(Random& random, bool mixes_types) {
  Names types = random_types(random);
  const Random::Spread spread{random.pick<int64_t>({1, 4, 300}), random.pick<double>({0, 0.1}),
                              random.pick<double>({0, 0.5})};
  const KeyedSample input(random, types, random.pick<int64_t>({0, 40, 600}), spread);
  for (std::string& type : types)
    type = mixes_types && std::ranges::count(number_types, type) > 0 ? random.pick(number_types) : type;
  return {input, KeyedSample(random, types, random.pick<int64_t>({0, 3, 20, 300}), spread)};
}

TEST_CASE("joins of all five kinds agree with nested loops") {
  Random random(12);
  for (int round = 0; round < 100; ++round) {
    const std::string how = Names{"inner", "left", "outer", "semi", "anti"}[round % 5];
    CAPTURE(round);
    auto [input, lookup] = random_sides(random, how != "outer");
    input.add("v", "text", random.values("text", input.table.rows, {}));
    lookup.add("v", "list<int8>", random.lists("int8", std::vector<int64_t>(lookup.table.rows, 2), {}));
    Rows left, right;
    const std::vector<Rows> matches = matches_of(input, lookup);
    for (size_t row = 0; row < matches.size(); ++row) {
      Rows made = matches[row];
      if (how == "semi" || how == "anti") made.assign(made.empty() == (how == "anti") ? 1 : 0, no_row);
      if (made.empty() && (how == "left" || how == "outer")) made = {no_row};
      for (const size_t other : made) left.push_back(row), right.push_back(other);
    }
    Json keys = reference::pick(input.keys[0], left);
    for (size_t other = 0; how == "outer" && other < lookup.keys[0].size(); ++other) {
      if (std::ranges::count(right, other) == 0)
        left.push_back(no_row), right.push_back(other), keys.push_back(lookup.keys[0][other]);
    }
    Workbench::Prepared step(workbench(), text("{plugin: join, lookup: u, keys: ", input.by(), ", how: ", how, "}"),
                             {{"t", input.table}, {"u", lookup.table}});
    const Table joined_rows = step.run();
    CHECK_SAME(values_of(joined_rows["k0"]), keys);
    CHECK_SAME(values_of(joined_rows["v"]), reference::pick(input.values["v"], left));
    if (round % 5 < 3) CHECK_SAME(values_of(joined_rows["v_right"]), reference::pick(lookup.values["v"], right));
    CHECK_EQ(step.tallies["input rows that matched nothing"], std::ranges::count(matches, Rows{}));
  }
}

TEST_CASE("keyed combine agrees with the reference") {
  Random random(13);
  for (int round = 0; round < 120; ++round) {
    CAPTURE(round);
    auto [input, lookup] = random_sides(random, true);
    const std::string function = Names{"sum", "sum", "min", "max", "first", "last"}[round % 6];
    const std::string type = function != "sum" && random.chance(0.3) ? "text" : random.pick(number_types);
    const Random::Spread spread{.nulls = random.pick<double>({0, 0.3})};
    const bool has_own = random.chance(0.7);
    if (has_own) input.add("f", type, random.values(type, input.table.rows, spread));
    lookup.add("x", type, random.values(type, lookup.table.rows, spread));
    Json wanted = Json::array(), counts = Json::array();
    const std::vector<Rows> matches = matches_of(input, lookup);
    for (size_t row = 0; row < matches.size(); ++row) {
      Json segment = reference::pick(lookup.values["x"], matches[row]);
      if (has_own) segment.insert(segment.begin(), input.values["f"][row]);
      wanted.push_back(has_own && matches[row].empty() ? segment[0] : reference::reduce(function, type, segment));
      counts.push_back(matches[row].size());
    }
    const bool counts_too = round % 6 > 0;
    const Table result =
        workbench().run(text("{plugin: keyed_combine, lookup: u, keys: ", input.by(), ", combine: {f: ", function,
                             "(x)", counts_too ? ", n: count()}}" : "}}"),
                        {{"t", input.table}, {"u", lookup.table}});
    CHECK_SAME(values_of(result["f"]), wanted);
    if (counts_too) CHECK_SAME(values_of(result["n"]), counts);
  }
}

TEST_CASE("large lookups match by every method") {
  const int64_t rows = on_gpu() ? 5'000'000 : 300'000;
  for (const char* key : {"id", "id * 1000003", "id * id", "id * 2654435761 % 4294967291", "id // 2 * 1000003"}) {
    for (const bool sorted : {false, true}) {
      CAPTURE(key);
      CAPTURE(sorted);
      const auto side = [&](const std::string& ids) {
        const Table numbers =
            workbench().run(text("{plugin: generate, rows: ", rows, ", columns: {id: ", ids, "}}"));
        const Table keyed = workbench().run(
            text("{plugin: map, compute: {k: ", key, ", v: int32(id // 2 % 1000), f: int32(1)}}"), numbers);
        return sorted ? workbench().run("{plugin: sort, by: k}", keyed) : keyed;
      };
      const NamedTables tables{{"t", side(text("{uniform: [0, ", 2 * rows, "]}"))}, {"u", side("{sequence: 0}")}};
      const Table combined =
          workbench().run("{plugin: keyed_combine, lookup: u, keys: k, combine: {f: sum(v)}}", tables);
      const int repeats = std::string_view(key).starts_with("id // 2") ? 2 : 1;
      CHECK_EQ(
          workbench()
              .run(text("{plugin: filter, where: 'f != 1 + if(id < ", rows, ", v * ", repeats, ", 0)'}"), combined)
              .rows,
          0);
    }
  }
}

TEST_CASE("many groups, and one very common key, reduce as a sort would") {
  const Table numbers = workbench().run(
      "{plugin: generate, rows: 400000, columns: {k: {uniform: [0, 50000]}, x: {uniform: [-1.0, 1]}}}");
  const Table input = workbench().run("{plugin: map, compute: {k: 'if(x > 0, 7, k)'}}", numbers);
  const std::string step = "{plugin: segmented_reduce, by: k, compute: {low: min(x), high: max(x), n: count()}}";
  const Table direct = workbench().run(step, input),
              sorted = workbench().run(step, workbench().run("{plugin: sort, by: k}", input));
  for (const std::string& name : direct.names) CHECK_SAME(values_of(direct[name]), values_of(sorted[name]));
}

TEST_CASE("a few keys that lie far apart reduce as a sort would, with the rare ones that a sample misses") {
  const Table numbers =
      workbench().run(text("{plugin: generate, rows: ", on_gpu() ? 4'300'000 : 100'000,
                           ", columns: {n: {uniform: [-40, 40]}, x: {uniform: [0, 9999]}, id: {sequence: 0}}}"));
  for (const std::string key : {"n * 1000003", "n * 10000000000000019", "if(x < 5, id, n) * 100000007",
                                "if(x % 7 == 0, null, if(x < 5, id, n) * 1009000)", "if(x < 5, id, n) / 3"}) {
    CAPTURE(key);
    const Table input = workbench().run("{plugin: map, compute: {k: '" + key + "', odd: x % 2 == 1}}", numbers);
    for (const std::string by : {"k", "[odd, k]"}) {
      const std::string step =
          "{plugin: segmented_reduce, by: " + by + ", compute: {low: min(id), high: max(x), n: count()}}";
      const Table direct = workbench().run(step, input),
                  sorted = workbench().run(step, workbench().run("{plugin: sort, by: " + by + "}", input));
      for (const std::string& name : direct.names) CHECK_SAME(values_of(direct[name]), values_of(sorted[name]));
      if (by != "k") continue;
      CHECK_SAME(
          values_of(workbench().run("{plugin: segmented_reduce, compute: {d: count_distinct(k)}}", input)["d"]),
          values_of(workbench().run("{plugin: segmented_reduce, compute: {d: count(k)}}", sorted)["d"]));
    }
  }
}

TEST_CASE("many rows of few keys agree with the reference, at the limits of each type") {
  Random random(16);
  for (const std::string type : {"int32", "uint32", "int64", "uint64", "float32", "float64"}) {
    CAPTURE(type);
    KeyedSample sample(random, {type}, 25'000, {20, random.pick<double>({0, 0.2}), 0.001});
    sample.add("x", "int16", random.values("int16", 25'000, {.nulls = 0.1}));
    check_grouped_reduce(sample, "int16", {"min", "sum", "count", "mean", "first", "last"});
  }
}

TEST_CASE("a combined total may pass the limits on its way") {
  const NamedTables tables{
      {"t", Sample().add("k", "int8", {1, 2}).add("f", "int64", {INT64_MIN, 5}).table},
      {"u", Sample().add("k", "int8", {1, 1, 3, 3}).add("x", "int64", {INT64_MAX, 4, INT64_MAX, INT64_MAX}).table}};
  CHECK_SAME(
      values_of(workbench().run("{plugin: keyed_combine, lookup: u, keys: k, combine: {f: sum(x)}}", tables)["f"]),
      {3, 5});
  CHECK_FAILS(workbench().run("{plugin: keyed_combine, lookup: u, keys: k, combine: {g: sum(x)}}", tables),
              "'g', row 0: overflow");
}

TEST_CASE("a join that could never fit is refused with its row count") {
  const Table same = workbench().run("{plugin: generate, rows: 1e6, columns: {k: {uniform: [1, 1]}}}");
  CHECK_FAILS(workbench().run("{plugin: join, lookup: t, keys: k}", same), "1000000000000 rows");
  CHECK_FAILS(workbench().run("{plugin: join, lookup: t, keys: k, unique: true}", same), "1000000 rows with k = 1");
}

}  // namespace
}  // namespace warpline::testing
