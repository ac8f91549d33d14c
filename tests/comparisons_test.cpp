// Comparisons across types and units, `in`, and expressions at their size limits.
#include "support/command.hpp"

namespace warpline::testing {
namespace {

Json evaluate(const std::string& source, const Table& input) {
  return values_of(workbench().run("{plugin: map, compute: {r: " + Json(source).dump() + "}}", input)["r"]);
}

std::string join_terms(int count, const std::string& separator, const std::function<std::string(int)>& make_term) {
  std::string source;
  for (int i = 0; i < count; ++i) source += (i > 0 ? separator : "") + make_term(i);
  return source;
}

TEST_CASE("a literal is rounded to the float32 that it is compared with") {
  const Table input("x", column_of("float32", {0.1, 0.7, 16777216}));
  CHECK_SAME(evaluate("x == 0.1 or 16777217 == x", input), {true, false, true});
  CHECK_SAME(evaluate("0.7 <= x < 1e300", input), {false, true, true});
  CHECK_SAME(evaluate("x in (0.1, 0.7, 2, 3, 4)", input), {true, true, false});
}

TEST_CASE("times compare and join by value, whatever their units") {
  Column nanoseconds = column_of("timestamp", {-1, 0, 1, int64_t{86'400'000'000'000}});
  nanoseconds.type.second_digits = 9;
  const Table input = Table("t", nanoseconds).with("d", column_of("date", {0, 0, 0, 2'932'896}));
  CHECK_SAME(evaluate("'0001-01-01' < t < '9999-12-31'", input), {true, true, true, true});
  CHECK_SAME(evaluate("t < d", input), {true, false, false, true});
  CHECK_SAME(evaluate("d >= t", input), {true, true, false, true});
  CHECK_SAME(evaluate("t == d", input), {false, true, false, false});
  CHECK_SAME(evaluate("d != t", input), {true, false, true, true});
  CHECK_SAME(evaluate("d > '1970-01-01T00:00:00.000000001'", input), {false, false, false, true});
  CHECK_SAME(evaluate("t in ('9999-12-31', '1970-01-02', '1971-01-01', '1972-01-01', '1973-01-01')", input),
             {false, false, false, true});
  const Table matched =
      workbench().run("{plugin: join, lookup: u, keys: {t: d}, how: semi}", {{"t", input}, {"u", input}});
  CHECK_SAME(values_of(matched["t"]), Json::array({0}));
}

TEST_CASE("equality with the null literal is an error") {
  const Table input("x", column_of("int8", {1, nullptr}));
  for (const char* source : {"x == null", "null != x"}) CHECK_FAILS(evaluate(source, input), "use is_null(x)");
}

TEST_CASE("`in` agrees with a search of its values") {
  Random random(60);
  std::vector<std::string> types = number_types;
  types.emplace_back("text");
  for (int round = 0; round < 150; ++round) {
    const std::string type = random.pick(types);
    const Json values =
        random.values(type, random.pick<int64_t>({0, 5, 300}), {.reach = 60, .nulls = 0.1, .extremes = 0.1});
    const std::string literal_type =
        type == "text" ? type : random.pick<std::string>({"int64", "uint64", "float64"});
    const Json literals = random.values(literal_type, random.pick<int64_t>({1, 4, 5, 80}),
                                        {.reach = 60, .nulls = random.pick<double>({0, 0, 0.1})});
    const bool has_null = std::count(literals.begin(), literals.end(), nullptr) > 0;
    Json expected = Json::array();
    for (const Json& value : values) {
      const bool is_member = std::any_of(literals.begin(), literals.end(),
                                         [&](const Json& literal) { return compare(value, literal) == 0; });
      expected.push_back(value.is_null() || (has_null && !is_member) ? Json() : Json(is_member));
    }
    const std::string source = "x in " + literals.dump();
    CAPTURE(type);
    CAPTURE(source);
    CHECK_SAME(evaluate(source, Table("x", column_of(type, values))), expected);
  }
}

TEST_CASE("`in` takes lists, columns among its values, and the guard of an `if`") {
  const Table input =
      Sample().add("xs", "list<int8>", Json::parse("[[1, 9], null, []]")).add("n", "int8", {0, 4, 7}).table;
  CHECK_SAME(evaluate("xs in (1, 2, 3, 4, 5)", input), Json::parse("[[true, false], null, []]"));
  CHECK_SAME(evaluate("n not in (1, 2, 3, 4, 5, n * n)", input), {false, false, true});
  CHECK_SAME(evaluate("if(n > 0, 12 // n in (2, 3, 4, 5, 6, n), true)", input), {true, true, false});
}

TEST_CASE("`in` takes 100,000 values, and a chain 10,000 terms") {
  const Table input =
      Sample().add("x", "int32", {-199'998, 7, 9'999}).add("s", "text", {"k99999", "k", "k0"}).table;
  const auto make_number = [](int i) { return std::to_string(-2 * i); };
  CHECK_SAME(evaluate("x in (" + join_terms(100'000, ",", make_number) + ")", input), {true, false, false});
  CHECK_SAME(
      evaluate("s in (" + join_terms(100'000, ",", [](int i) { return "'k" + std::to_string(i) + "'"; }) + ")",
               input),
      {true, false, true});
  CHECK_FAILS(evaluate("x in (" + join_terms(100'001, ",", make_number) + ")", input), "limit of 100000 values");
  CHECK_SAME(evaluate(join_terms(10'000, " + ", [](int) { return "x"; }), input),
             {-1'999'980'000, 70'000, 99'990'000});
  CHECK_SAME(evaluate(join_terms(10'000, " or ", [](int i) { return "x == " + std::to_string(i); }), input),
             {false, true, true});
  CHECK_FAILS(evaluate(join_terms(10'001, " + ", make_number), input), "limit of 10000 terms");
}

TEST_CASE("reduction arguments that differ only after 64 KiB stay apart") {
  const std::string prefix = "x" + std::string(70'000, ' ');
  const Table result = workbench().run(
      text("{plugin: segmented_reduce, compute: {a: 'sum(", prefix, "+ 1)', b: 'sum(", prefix, "+ 2)'}}"),
      Table("x", column_of("int8", {1, 2})));
  CHECK_SAME(values_of(result["a"]), Json::array({5}));
  CHECK_SAME(values_of(result["b"]), Json::array({7}));
}

TEST_CASE("a column without values takes the type that its use needs") {
  const Folder directory;
  directory.write("t.csv", "id,day,fee\n1,2025-01-01,NA\n").write("none.csv", "key,day,id\n");
  const auto run = [&](const std::string& step) {
    const Outcome outcome =
        directory.run("inputs: {t: t.csv, none: none.csv}\nsteps: [" + step + "]\noutputs: {result: '-'}");
    return outcome.status == 0 ? outcome.out : outcome.err;
  };
  CHECK_EQ(
      run("{plugin: map, compute: {a: fee + fee, b: 'coalesce(fee, day)', c: 'if(fee, 1, 2)', d: fee == 'x'}}"),
      "id,day,fee,a,b,c,d\n1,2025-01-01,,,2025-01-01,2,\n");
  CHECK_EQ(run("{plugin: segmented_reduce, compute: {s: sum(fee), n: count(fee)}}"), "s,n\n0,0\n");
  CHECK_EQ(run("{plugin: join, lookup: none, keys: {id: key, day: day}, how: anti}"),
           "id,day,fee\n1,2025-01-01,\n");
  CHECK_EQ(run("{plugin: concat, tables: [t, none]}"), "id,day,fee,key\n1,2025-01-01,,\n");
}

}  // namespace
}  // namespace warpline::testing
