// Random expressions against a plain evaluator, and the corners that chance would miss.
#include "support/reference.hpp"

namespace warpline::testing {
namespace {

// An expression with its value in every row. The text "fault" is an error that has not yet been passed over.
struct Formula {
  std::string source;
  Json values;
};

const Json fault = "fault";

double real(const Json& value) {
  return value.is_number_float() ? value.get<double>() : static_cast<double>(whole(value));
}

Json integer_operation(const std::string& op, Int128 a, Int128 b, bool is_unsigned) {
  Int128 result = op == "+" ? a + b : a - b;
  if (op == "*" && __builtin_mul_overflow(a, b, &result)) return fault;
  if (op == "//" || op == "%") {
    if (b == 0) return fault;
    const Int128 quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    result = op == "//" ? quotient : a - quotient * b;
  }
  return (is_unsigned ? result >= 0 && result <= UINT64_MAX : result >= INT64_MIN && result <= INT64_MAX)
             ? from_whole(result)
             : fault;
}

class Writer {
 public:
  enum class Sort : uint8_t { integer, natural, real, truth, word };

  Writer(Random& random, const Sample& sample) : random_(random), sample_(sample) {}

  Formula write(Sort sort, int depth) {
    if (depth == 0 || random_.chance(0.1)) return leaf(sort);
    if (sort == Sort::word || random_.chance(0.3)) return choice(sort, depth - 1);
    return sort == Sort::truth ? condition(depth - 1) : arithmetic(sort, depth - 1);
  }

 private:
  using Operands = std::vector<Json>;

  template <class F>
  Formula apply(const std::string& source, const std::vector<Formula>& operands, F f,
                bool spreads_faults = true) const {
    Formula result{source, Json::array()};
    for (int64_t row = 0; row < sample_.table.rows; ++row) {
      Operands values;
      for (const Formula& operand : operands) values.push_back(operand.values[row]);
      result.values.push_back(spreads_faults && std::ranges::count(values, fault) > 0 ? fault : f(values));
    }
    return result;
  }

  template <class F>
  Formula infix(const Formula& a, const std::string& op, const Formula& b, F f) const {
    return apply(text("(", a.source, " ", op, " ", b.source, ")"), {a, b},
                 [&](const Operands& v) { return v[0].is_null() || v[1].is_null() ? Json() : f(v[0], v[1]); });
  }

  Formula leaf(Sort sort) {
    if (sort != Sort::natural && random_.chance(sort == Sort::word ? 0.5 : 0.3)) {
      const Json value = random_.value(sort == Sort::integer ? "int8"
                                       : sort == Sort::real  ? "float64"
                                       : sort == Sort::word  ? "text"
                                                             : "bool",
                                       {.reach = 9});
      return apply("(" + value.dump() + ")", {}, [&](const Operands&) { return value; });
    }
    const std::vector<std::vector<std::string>> columns = {{"int8", "int32", "int64", "uint16"},
                                                           {"uint64"},
                                                           {"float32", "float64"},
                                                           {"bool"},
                                                           {"text", "text", "text", "other_text"}};
    const std::string name = random_.pick(columns[static_cast<size_t>(sort)]);
    return {"c_" + name, sample_.values["c_" + name]};
  }

  Formula choice(Sort sort, int depth) {
    const Formula a = write(sort, depth), b = write(sort, depth);
    const std::string function = random_.pick<std::string>({"if", "if", "coalesce", "least", "greatest"});
    if (function == "if") {
      const Formula c = write(Sort::truth, depth);
      return apply(
          text("if(", c.source, ", ", a.source, ", ", b.source, ")"), {c, a, b},
          [](const Operands& v) { return v[0] == fault  ? fault
                                         : v[0] == true ? v[1]
                                                        : v[2]; }, false);
    }
    return apply(text(function, "(", a.source, ", ", b.source, ")"), {a, b}, [&](const Operands& v) {
      if (v[0].is_null() || v[1].is_null() || function == "coalesce") return v[0].is_null() ? v[1] : v[0];
      return compare(v[0], v[1]) * (function == "least" ? 1 : -1) > 0 ? v[1] : v[0];
    });
  }

  Sort any_number() { return random_.pick<Sort>({Sort::integer, Sort::natural, Sort::real}); }

  Formula condition(int depth) {
    const std::string op =
        random_.pick<std::string>({"and", "or", "not", "is_null", "==", "!=", "<", "<=", ">", ">="});
    const bool takes_truths = op == "and" || op == "or" || op == "not";
    const bool takes_words = random_.chance(0.4);
    const auto operand = [&] {
      return write(takes_truths ? Sort::truth : takes_words ? Sort::word : any_number(), depth);
    };
    const Formula a = operand();
    if (op == "is_null")
      return apply("is_null(" + a.source + ")", {a}, [](const Operands& v) { return Json(v[0].is_null()); });
    if (op == "not")
      return apply("(not " + a.source + ")", {a},
                   [](const Operands& v) { return v[0].is_null() ? Json() : Json(v[0] == false); });
    const Formula b = operand();
    if (takes_truths) {
      const Json settles = op == "or";
      return apply(text("(", a.source, " ", op, " ", b.source, ")"), {a, b}, [&](const Operands& v) {
        return v[0] == settles || v[1] == settles ? settles : v[0].is_null() ? v[0] : v[1];
      });
    }
    return infix(a, op, b, [&](const Json& x, const Json& y) {
      const int sign = compare(x, y);
      return Json(sign == 0 ? op.ends_with('=') && op != "!=" : op == "!=" || op[0] == (sign < 0 ? '<' : '>'));
    });
  }

  Formula arithmetic(Sort sort, int depth) {
    Formula a = write(sort, depth),
            b = write(sort == Sort::real ? any_number() : random_.pick<Sort>({sort, Sort::integer}), depth);
    if (random_.chance(0.5)) std::swap(a, b);
    const std::string op = sort == Sort::real ? random_.pick<std::string>({"+", "-", "*"})
                                              : random_.pick<std::string>({"+", "-", "*", "//", "%"});
    return infix(a, op, b, [&](const Json& x, const Json& y) {
      if (sort != Sort::real) return integer_operation(op, whole(x), whole(y), sort == Sort::natural);
      return Json(op == "+" ? real(x) + real(y) : op == "-" ? real(x) - real(y) : real(x) * real(y));
    });
  }

  Random& random_;
  const Sample& sample_;
};

Json evaluate(const std::string& source, const Table& input) {
  return values_of(workbench().run("{plugin: map, compute: {r: " + Json(source).dump() + "}}", input)["r"]);
}

Json evaluate(const std::string& source) {
  return evaluate(source, Table("one", column_of("int8", Json::array({1}))))[0];
}

TEST_CASE("random expressions agree with a plain evaluator, in values and in their first error") {
  Random random(20);
  int evaluated = 0;
  for (int round = 0; round < 500; ++round) {
    Sample sample;
    const int64_t rows = random.pick<int64_t>({3, 3, 70, 300});
    const Random::Spread spread{random.pick<int64_t>({5, 5000}), random.pick<double>({0, 0.2}),
                                random.pick<double>({0, 0, 0.1})};
    for (const std::string type :
         {"int8", "int32", "int64", "uint16", "uint64", "float32", "float64", "bool", "text"})
      sample.add("c_" + type, type, random.values(type, rows, spread));
    sample.add("c_other_text", "text", random.values("text", rows, spread));
    const Formula formula =
        Writer(random, sample).write(static_cast<Writer::Sort>(round % 5), static_cast<int>(random.between(1, 4)));
    CAPTURE(formula.source);
    const auto first_fault = std::find(formula.values.begin(), formula.values.end(), fault);
    if (first_fault != formula.values.end()) {
      CHECK_FAILS(evaluate(formula.source, sample.table),
                  text("'r', row ", first_fault - formula.values.begin(), ":"));
    } else {
      CHECK_SAME(evaluate(formula.source, sample.table), formula.values);
      ++evaluated;
    }
  }
  CHECK_GT(evaluated, 150);
}

TEST_CASE("text is compared with literals that lie on, between and beyond its values") {
  const Table words =
      Sample().add("w", "text", {"", "b", "shared prefix 1", nullptr, "shared prefix 3", "é", "b"}).table;
  CHECK_SAME(evaluate("w == 'b' or w == 'b' or w == ''", words), {true, true, false, nullptr, false, false, true});
  CHECK_SAME(evaluate("w > 'shared prefix 2'", words), {false, false, false, nullptr, true, true, false});
  CHECK_SAME(evaluate("w >= 'a' and w <= 'shared prefix 1'", words),
             {false, true, true, nullptr, false, false, true});
  CHECK_SAME(evaluate("coalesce(w, 'x') > 'w'", words), {false, false, false, true, false, true, false});
}

TEST_CASE("a list of text keeps its words when a comparison masks it") {
  const Json lists = Json::parse(R"([["c", "a", null, "b"], null, [], ["b", "d"]])");
  const Table words = Sample().add("ws", "list<text>", lists).table;
  CHECK_SAME(evaluate("ws[ws > 'a' and ws != 'd']", words), Json::parse(R"([["c", "b"], null, [], ["b"]])"));
}

TEST_CASE("operators follow Python") {
  const std::vector<std::pair<std::string, Json>> cases = {{"-2 ** 2", -4},
                                                           {"2 ** 3 ** 2", 512},
                                                           {"2 ** -1", 0.5},
                                                           {"(-2) ** 63", INT64_MIN},
                                                           {"7 / 2", 3.5},
                                                           {"1 // 0.1", 9.0},
                                                           {"-7.5 % 2", 0.5},
                                                           {"1 < 2 < 2", false},
                                                           {"not 1 > 2 and false", false},
                                                           {"-9223372036854775808", INT64_MIN},
                                                           {"18446744073709551615 - 1", UINT64_MAX - 1},
                                                           {"9007199254740993 > 9007199254740992.0", true},
                                                           {"round(2.5) - round(-0.5)", 4.0},
                                                           {"int8(-128.9)", -128},
                                                           {"1_000 + true", 1001},
                                                           {"null + 1", nullptr},
                                                           {"0 / 0 == 0 / 0", true},
                                                           {"is_finite(1 / 0)", false},
                                                           {"abs(-3)", 3},
                                                           {"round(-1.255001, 2)", -1.26},
                                                           {"round(1e308, 3)", 1e308},
                                                           {"'b' in ('a', 'b')", true},
                                                           {"one not in [2, 3]", true},
                                                           {"'it''s' < 'j'", true},
                                                           {"text(1.5)", "1.5"},
                                                           {"int32(' 12 ')", 12},
                                                           {"greatest('a', 'b', null)", "b"},
                                                           {"atan2(1, 1) * 4 == pi", true}};
  for (const auto& [source, wanted] : cases) {
    CAPTURE(source);
    CHECK_SAME(evaluate(source), wanted);
  }
  for (const char* source :
       {"2 ** 63", "int8(128)", "uint8(-1)", "int64(0 / 0)", "abs(-9223372036854775808)", "float32(1e300)"})
    CHECK_FAILS(evaluate(source), "overflow");
  CHECK_FAILS(evaluate("1 % 0"), "division by zero");
  CHECK_FAILS(evaluate("int32('x')"), "\"x\" does not fit int32");
}

TEST_CASE("times have parts, before 1970 too") {
  const Table input =
      Sample().add("t", "timestamp", {-1, 1709251199'000000}).add("d", "date", {-719162, 19782}).table;
  CHECK_SAME(evaluate("year(t) * 1000000 + month(t) * 10000 + day(t) * 100 + hour(t)", input),
             {1969123123, 2024022923});
  CHECK_SAME(evaluate("year(d)", input), {1, 2024});
  CHECK_SAME(evaluate("date(t) == d", input), {false, true});
  CHECK_SAME(evaluate("t >= '2024-02-29T23:59:59' and d < '2024-02-29 00:00:01'", input), {false, true});
  CHECK_SAME(evaluate("seconds(t)", input), {-1e-6, 1709251199.0});
  CHECK_SAME(evaluate("text(d + 1)", input), {"0001-01-02", "2024-03-01"});
  CHECK_FAILS(evaluate("d > '2023-02-29'", input), "is not a date");
}

TEST_CASE("lists work element by element") {
  const Table input = Sample()
                          .add("x", "list<int32>", Json::parse("[[5, null, 30], [], null, [7]]"))
                          .add("y", "list<int8>", Json::parse("[[2, 0, -1], null, [1], [4]]"))
                          .add("k", "int8", {2, 0, 1, nullptr})
                          .add("w", "list<text>", Json::parse(R"([["a", "b", "c"], [], [], ["b"]])"))
                          .table;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"x * k", "[[10, null, 60], [], null, [null]]"},
      {"x + y", "[[7, null, 29], null, null, [11]]"},
      {"coalesce(x, y)", "[[5, 0, 30], null, null, [7]]"},
      {"x[y]", "[[30, 5, 30], null, null, [null]]"},
      {"x[y < 3]", "[[5, null, 30], null, null, []]"},
      {"x[k]", "[30, null, null, null]"},
      {"len(x[x > 6])", "[1, 0, null, 1]"},
      {"if(k > 0, x[4 % k], -1)", "[5, -1, null, -1]"},
      {"x[w == 'b']", "[[null], [], null, [7]]"},
      {"w[-1]", R"(["c", null, null, "b"])"},
      {"if(y != 0, 10 // y, 0)", "[[5, 0, -10], null, [10], [2]]"}};
  for (const auto& [source, wanted] : cases) {
    CAPTURE(source);
    CHECK_SAME(evaluate(source, input), Json::parse(wanted));
  }
  CHECK_FAILS(evaluate("x + x[x > 6]", input), "differ in length in row 0");
}

TEST_CASE("errors point at their place, and size has limits") {
  CHECK_FAILS(evaluate("1 + onne"), "did you mean 'one'?\n    1 + onne\n        ^");
  CHECK_FAILS(evaluate("one > 2024-12-25"), "a date goes in quotes, as '2024-12-25'");
  CHECK_FAILS(evaluate("one > 2024-1-5"), "a date goes in quotes");
  CHECK_EQ(evaluate("2024 - 12 - 25"), evaluate("1987"));
  CHECK_FAILS(evaluate("one = 1"), "did you mean ==?");
  CHECK_FAILS(evaluate("sqrt('a')"), "expected a number");
  CHECK_FAILS(evaluate("sum(one) + 1"), "belongs outermost");
  CHECK_FAILS(evaluate(std::string(100'000, '(')), "limit of 256");
  CHECK_FAILS(evaluate(std::string(100'000, '-') + "1"), "limit of 256");
  std::string balanced = "one";
  for (int level = 0; level < 10; ++level) balanced = text("(", balanced, " + ", balanced, ")");
  CHECK_SAME(evaluate(balanced), 1024);
}

}  // namespace
}  // namespace warpline::testing
