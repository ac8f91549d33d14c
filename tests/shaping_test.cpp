// filter, unnest, combinations, histogram, concat and select.
#include "support/reference.hpp"

namespace warpline::testing {
namespace {

Json uneven_lists(Random& random, const std::string& type, int64_t rows, int64_t longest) {
  std::vector<int64_t> lengths(rows);
  for (int64_t& length : lengths) length = random.chance(0.01) ? longest : random.between(0, 3);
  return random.lists(type, lengths, {.nulls = 0.2});
}

TEST_CASE("filter keeps order and every kind of column") {
  Random random(30);
  for (const int64_t rows : {0, 1, 64, 255, 2049, 20'000}) {
    Sample sample;
    for (const std::string type : {"int8", "int16", "float32", "int64", "text"})
      sample.add(type, type, random.values(type, rows, {.nulls = 0.2}));
    sample.add("list", "list<int16>", uneven_lists(random, "int16", rows, 700));
    std::vector<size_t> kept;
    for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
      if (sample.values["int8"][row].is_number() && sample.values["int8"][row] > 10) kept.push_back(row);
    }
    Workbench::Prepared step(workbench(), "{plugin: filter, where: int8 > 10}", {{"t", sample.table}});
    const Table result = step.run();
    for (const auto& [name, values] : sample.values.items())
      CHECK_SAME(values_of(result[name]), reference::pick(values, kept));
    CHECK_EQ(step.tallies["rows whose filter was null"],
             std::count(sample.values["int8"].begin(), sample.values["int8"].end(), nullptr));
  }
}

TEST_CASE("unnest and masks follow each element's row") {
  Random random(31);
  Sample sample;
  sample.add("x", "list<int32>", uneven_lists(random, "int32", 3000, 5000))
      .add("k", "int32", random.values("int32", 3000, {}));
  Json elements = Json::array(), rows = Json::array(), positions = Json::array(), keys = Json::array(),
       masked = Json::array();
  for (size_t row = 0; row < 3000; ++row) {
    const Json &list = sample.values["x"][row], &key = sample.values["k"][row];
    masked.push_back(list.is_null() ? Json() : Json::array());
    for (size_t i = 0; i < list.size(); ++i) {
      elements.push_back(list[i]), rows.push_back(row), positions.push_back(i), keys.push_back(key);
      if (list[i].is_number() && list[i] > key) masked.back().push_back(list[i]);
    }
  }
  const Table flat = workbench().run("{plugin: unnest, row: r, position: p}", sample.table);
  CHECK_SAME(values_of(flat["x"]), elements);
  CHECK_SAME(values_of(flat["k"]), keys);
  CHECK_SAME(values_of(flat["r"]), rows);
  CHECK_SAME(values_of(flat["p"]), positions);
  CHECK_SAME(values_of(workbench().run("{plugin: map, compute: {m: 'x[x > k]'}}", sample.table)["m"]), masked);
}

TEST_CASE("combinations come in lexicographic order") {
  Random random(32);
  const Json lists = random.lists("int8", {0, 1, 2, 3, 0, 0, 45, 4, 0}, {.nulls = 0.5});
  for (const size_t size : {2, 3}) {
    Json wanted = Json::array();
    for (const Json& list : lists) {
      wanted.push_back(list.is_null() ? Json() : Json::array());
      for (size_t i = 0; i < list.size(); ++i) {
        for (size_t j = i + 1; j < list.size(); ++j) {
          for (size_t k = size == 2 ? 0 : j + 1; k < (size == 2 ? 1 : list.size()); ++k)
            wanted.back().push_back(i * 10000 + j * 100 + k);
        }
      }
    }
    const Table input =
        Sample().add("x", "list<int8>", lists).add("k", "int8", std::vector<int>(lists.size())).table;
    const Table result =
        workbench().run(text("{plugin: combinations, of: x, as: [i, j", size == 3 ? ", k" : "", "]}"), input);
    CHECK_SAME(values_of(workbench().run("{plugin: map, compute: {c: i * 10000 + j * 100 + k}}", result)["c"]),
               wanted);
  }
  const Table huge =
      workbench().run("{plugin: generate, rows: 1, columns: {x: {uniform: [0, 1], type: int8, length: 5e6}}}");
  CHECK_FAILS(workbench().run("{plugin: combinations, of: x, as: [i, j, k]}", huge), "combinations would take");
}

TEST_CASE("a histogram's bins are those between its own edges") {
  Random random(33);
  for (const int bins : {1, 7, 100, 20'000}) {
    const std::string step = text("{plugin: histogram, of: x, from: -0.3, to: 0.7, bins: ", bins);
    const Table empty = workbench().run(step + "}", Table("x", column_of("float64", Json::array())));
    const std::vector<double> lowers = values_of(empty["lower"]);
    Json values = {0.7, std::nextafter(0.7, 1), NAN, nullptr}, weights = {2, 2, 2, 2};
    std::vector<int64_t> counts(bins), totals(bins);
    counts.back() = 1, totals.back() = 2;
    for (int i = 0; i < 5000; ++i) {
      const double edge = random.pick(lowers),
                   value = random.pick<double>(
                       {edge, std::nextafter(edge, -1), std::nextafter(edge, 1), edge + 0.3 / bins});
      const int64_t bin = std::ranges::upper_bound(lowers, value) - lowers.begin() - 1;
      values.push_back(value), weights.push_back(i % 5);
      if (bin >= 0) ++counts[bin], totals[bin] += i % 5;
    }
    const Table input = Sample().add("x", "float64", values).add("w", "int16", weights).table;
    Workbench::Prepared plain(workbench(), step + "}", {{"t", input}});
    CHECK_SAME(values_of(plain.run()["count"]), counts);
    CHECK_EQ(plain.tallies["values outside the histogram"],
             input.rows - 1 - std::reduce(counts.begin(), counts.end()));
    CHECK_SAME(values_of(workbench().run(step + ", weight: w}", input)["count"]), totals);
  }
}

TEST_CASE("a value that is written like an edge falls into the bin above it") {
  for (const std::string type : {"float64", "float32"}) {
    for (const auto& [from, to] : {std::pair(-100, 100), {7, 99}, {100'001, 100'033}}) {
      Json values = Json::array();
      for (int hundredths = from; hundredths < to; ++hundredths) values.push_back(hundredths / 100.0);
      const std::string step =
          text("{plugin: histogram, of: x, from: ", from, "e-2, to: ", to, "e-2, bins: ", to - from, "}");
      const Table result = workbench().run(step, Table("x", column_of(type, values)));
      CHECK_SAME(values_of(result["lower"]), values);
      CHECK_SAME(values_of(result["count"]), std::vector<int>(values.size(), 1));
    }
  }
  // Bins narrower than float32 can resolve.
  const Table result = workbench().run("{plugin: histogram, of: x, from: 16777216, to: 16777224, bins: 16}",
                                       Table("x", column_of("float32", {16777216, 16777220, 16777224})));
  CHECK_SAME(values_of(result["count"]), {0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
}

TEST_CASE("concat widens types without changing a value") {
  const Table t =
      Sample().add("n", "int8", {1, nullptr}).add("s", "list<text>", Json::parse(R"([["a"], null])")).table;
  const Table u = Sample()
                      .add("S", "list<text>", Json::parse(R"([["b", null]])"))
                      .add("n", "float32", Json::array({0.5}))
                      .add("z", "bool", Json::array({true}))
                      .table;
  const Table both = workbench().run("{plugin: concat, tables: [t, u]}", {{"t", t}, {"u", u}});
  CHECK_SAME(values_of(both["n"]), {1.0, nullptr, 0.5});
  CHECK_SAME(values_of(both["s"]), Json::parse(R"([["a"], null, ["b", null]])"));
  CHECK_SAME(values_of(both["z"]), {nullptr, nullptr, true});
  const Table large("n", column_of("int64", Json::array({INT64_MAX})));
  CHECK_FAILS(workbench().run("{plugin: concat, tables: [t, u]}", {{"t", large}, {"u", u}}), "does not fit");
}

TEST_CASE("select renames and drops without copying") {
  const Table input = Sample().add("A", "int8", {1, 2}).add("b", "int8", {3, 4}).table;
  const Table renamed = workbench().run("{plugin: select, columns: {c: b, d: a}}", input);
  CHECK_EQ(joined(renamed.names), "c, d");
  CHECK((renamed["c"].values == input["b"].values));
  CHECK_EQ(joined(workbench().run("{plugin: select, drop: b}", input).names), "A");
  CHECK_FAILS(workbench().run("{plugin: select, columns: [a, A]}", input), "two columns named 'A'");
}

}  // namespace
}  // namespace warpline::testing
