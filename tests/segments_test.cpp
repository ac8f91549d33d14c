// Scans and reductions of lists and whole columns.
#include "support/reference.hpp"

namespace warpline::testing {
namespace {

using Names = std::vector<std::string>;

// Segments that start and end on, just before and just after the edges of every kernel's tiles.
std::vector<int64_t> random_lengths(Random& random, int style) {
  std::vector<int64_t> lengths;
  for (int64_t total = 0; total < 20'000; total += lengths.back() + 1) {
    const int64_t near_edge = (int64_t{1} << random.between(4, 14)) + random.between(-2, 1);
    switch (style % 5) {
      case 0: lengths.push_back(random.between(0, 8)); break;
      case 1: lengths.push_back(random.between(0, 200)); break;
      case 2: lengths.push_back(near_edge); break;
      case 3: lengths.push_back(random.chance(0.999) ? 0 : near_edge / 8); break;
      default: lengths.push_back(random.chance(0.99) ? random.between(0, 3) : near_edge / 4);
    }
  }
  return lengths;
}

std::string compute(const Names& functions, const std::string& type) {
  Names entries;
  for (const std::string& function : functions)
    entries.push_back(function + ": " + reference::call(function, type));
  return "compute: {" + joined(entries) + "}";
}

Names with_sums(Names functions, const std::string& type, const Names& arithmetic) {
  if (type != "text" && type != "date") functions.insert(functions.end(), arithmetic.begin(), arithmetic.end());
  return functions;
}

Names all_types() { return with_sums({"bool", "text", "date"}, "", number_types); }

void check_reduce(const std::string& type, const Json& lists, const Names& functions) {
  const Table result = workbench().run("{plugin: segmented_reduce, " + compute(functions, type) + "}",
                                       Table("x", column_of("list<" + type + ">", lists)));
  for (const std::string& function : functions) {
    CAPTURE(function);
    Json wanted = Json::array();
    for (const Json& list : lists) wanted.push_back(reference::reduce(function, type, list));
    CHECK_SAME(values_of(result[function]), wanted, 1e-11);
  }
}

void check_scan(const std::string& type, const Json& lists, const Names& functions, bool reverse, bool exclusive) {
  const std::string step = text("{plugin: segmented_scan, reverse: ", Json(reverse),
                                ", exclusive: ", Json(exclusive), ", ", compute(functions, type), "}");
  CAPTURE(step);
  const Table result = workbench().run(step, Table("x", column_of("list<" + type + ">", lists)));
  for (const std::string& function : functions) {
    CAPTURE(function);
    Json wanted = Json::array();
    for (const Json& list : lists) wanted.push_back(reference::scan(function, type, list, reverse, exclusive));
    CHECK_SAME(values_of(result[function]), wanted);
  }
}

std::vector<uint8_t> bytes_of(const Column& column) {
  return workbench().context.download(column.values.as<uint8_t>(), column.size * column.type.width());
}

TEST_CASE("every reduction of every type agrees with the reference") {
  Random random(1);
  int style = 0;
  for (const std::string& type : all_types()) {
    for (const double nulls : {0.0, 0.3}) {
      CAPTURE(type);
      CAPTURE(nulls);
      const Names functions =
          with_sums({"min", "max", "count", "rows", "first", "last", "argmin", "argmax", "count_distinct"}, type,
                    {"sum", "mean", "var", "std", "median", "quantile"});
      const Json lists = random.lists(type, random_lengths(random, style++), {.nulls = nulls});
      check_reduce(type, lists, functions);
      check_reduce(type, lists, with_sums({"min", "max"}, type, {"sum"}));
      if (type == "bool") check_reduce(type, lists, {"any", "all"});
    }
  }
}

TEST_CASE("every scan of every type agrees with the reference") {
  Random random(2);
  int style = 0;
  for (const std::string& type : all_types()) {
    for (const double nulls : {0.0, 0.3}) {
      CAPTURE(type);
      CAPTURE(nulls);
      const Json lists = random.lists(type, random_lengths(random, style++), {.nulls = nulls});
      const Names functions = with_sums({"min", "max", "count", "rows", "fill"}, type, {"sum", "lag", "lead"});
      check_scan(type, lists, functions, random.chance(0.5), random.chance(0.5));
    }
  }
  check_scan("text", random.lists("text", {5, 0, 1, 70}, {.nulls = 0.2}), {"lag", "lead"}, false, false);
}

TEST_CASE("limits, NaN, infinities and negative zero take their place in the order") {
  Random random(3);
  for (const std::string& type : number_types) {
    CAPTURE(type);
    const Json lists =
        random.lists(type, {1, 1, 1, 2, 2, 2, 3, 0, 5, 9, 40, 5000}, {.reach = 2, .nulls = 0.1, .extremes = 0.6});
    check_reduce(type, lists, {"min", "max", "argmin", "argmax", "count_distinct"});
    check_scan(type, lists, {"min", "max"}, false, false);
  }
}

TEST_CASE("distinct counts agree with the reference over narrow and wide ranges") {
  Random random(31);
  for (const std::string& type : all_types()) {
    for (const int64_t reach : {1, 30, 30'000}) {
      CAPTURE(type);
      CAPTURE(reach);
      const Random::Spread spread{reach, random.pick<double>({0, 0.3, 1})};
      check_reduce(type, random.lists(type, {0, 3, 700, 0, 1, 64, 65, 2, 0}, spread), {"count_distinct"});
      check_reduce(type, random.lists(type, {5000}, spread), {"count_distinct"});
    }
  }
}

TEST_CASE("products are exact, and only results must fit") {
  Random random(4);
  for (const std::string& type : number_types) {
    CAPTURE(type);
    const Json lists = random.lists(type, {0, 1, 7, 12, 15, 3, 9}, {.reach = 8, .nulls = 0.1});
    check_reduce(type, lists, {"product"});
    check_scan(type, lists, {"product"}, true, true);
  }
  const auto reduce = [](const std::string& function, const Json& list) {
    return values_of(workbench().run("{plugin: segmented_reduce, compute: {r: " + function + "(x)}}",
                                     Table("x", column_of("int64", list)))["r"])[0];
  };
  CHECK_SAME(reduce("product", {INT64_MAX, INT64_MAX, 0}), 0);
  CHECK_SAME(reduce("product", {int64_t{1} << 62, 2, -1}), INT64_MIN);
  CHECK_SAME(reduce("sum", {INT64_MAX, INT64_MAX, INT64_MIN, INT64_MIN}), -2);
  CHECK_FAILS(reduce("product", {int64_t{1} << 62, 2}), "'r': overflow");
  CHECK_FAILS(reduce("sum", {INT64_MIN, -1}), "does not fit int64");
}

TEST_CASE("an overflow names its lowest row") {
  Json lists = Json::array();
  for (int row = 0; row < 30'000; ++row) lists.push_back(row % 7001 == 7000 ? Json{INT64_MAX, 1} : Json{1, 2});
  const Table input("x", column_of("list<int64>", lists));
  CHECK_FAILS(workbench().run("{plugin: segmented_reduce, compute: {s: sum(x)}}", input), "row 7000");
  CHECK_FAILS(workbench().run("{plugin: segmented_scan, compute: {s: sum(x)}}", input), "row 7000");
  CHECK_NOTHROW(workbench().run("{plugin: segmented_scan, exclusive: true, compute: {s: sum(x)}}", input));
}

TEST_CASE("segments that cross many tiles carry their totals") {
  const int64_t rows = on_gpu() ? 40'000'000 : 3'000'000;
  const Table data = workbench().run(
      text("{plugin: generate, rows: ", rows, ", columns: {x: {uniform: [-1000, 1000], type: int32}}}"));
  const std::vector<int64_t> offsets = {0, 3, 270'000, 270'000, 270'001, rows / 2, rows - 1, rows};
  const Table lists("x", data["x"].nested(std::ssize(offsets) - 1, workbench().context.upload(offsets)));
  const std::vector<int32_t> values = workbench().context.download(data["x"].view<int32_t>().values, rows);
  std::vector<int64_t> forward(values.size()), backward(values.size());
  Json totals = Json::array();
  for (size_t list = 0; list + 1 < offsets.size(); ++list) {
    int64_t sum = 0;
    for (int64_t i = offsets[list]; i < offsets[list + 1]; ++i) forward[i] = sum += values[i];
    for (int64_t i = offsets[list]; i < offsets[list + 1]; ++i) backward[i] = sum - forward[i];
    totals.push_back(sum);
  }
  const auto scanned = [&](const std::string& options) {
    return workbench().context.download(
        workbench()
            .run("{plugin: segmented_scan, compute: {s: sum(x)}" + options + "}", lists)["s"]
            .view<int64_t>()
            .values,
        rows);
  };
  CHECK((scanned("") == forward));
  CHECK((scanned(", reverse: true, exclusive: true") == backward));
  CHECK_SAME(values_of(workbench().run("{plugin: segmented_reduce, compute: {s: sum(x)}}", lists)["s"]), totals);
}

TEST_CASE("float results have the same bits on every run and with any number of threads") {
  const Table data = workbench().run(text("{plugin: generate, rows: ", on_gpu() ? 40 : 4,
                                          ", columns: {x: {uniform: [-1.0, 1e9], length: [0, 900000]}}}"));
  for (const std::string plugin : {"segmented_scan", "segmented_reduce"}) {
    const std::string step = "{plugin: " + plugin + ", compute: {s: sum(x)}}";
    const std::vector<uint8_t> first = bytes_of(workbench().run(step, data)["s"]);
    for (const int threads : {1, 2, 7}) {
      const int usual = std::exchange(workbench().workspace.threads, threads);
      CHECK((bytes_of(workbench().run(step, data)["s"]) == first));
      workbench().workspace.threads = usual;
    }
  }
}

TEST_CASE("segments and columns may pass 2^32 values" * doctest::test_suite("huge")) {
  if (!on_gpu() || workbench().context.memory_limit() < int64_t{48} << 30) {
    MESSAGE("skipped: it needs a GPU with 48 GiB");
    return;
  }
  const Context& context = workbench().context;
  constexpr int64_t size = (int64_t{1} << 32) + 12'345;
  const Column ones(Kind::int8, size, context.filled<int8_t>(size, 1));
  const int8_t five = 5;
  context.copy(ones.values.as<int8_t>() + size - 100, &five, 1);
  const Table lists =
      workbench().run("{plugin: nest, offsets: u.o}",
                      {{"t", Table("x", ones)}, {"u", Table("o", column_of("int64", {0, 7, size - 9, size}))}});
  const Table reduced =
      workbench().run("{plugin: segmented_reduce, compute: {s: sum(x), a: argmax(x), n: count()}}", lists);
  CHECK_SAME(values_of(reduced["s"]), {7, size - 12, 9});
  CHECK_SAME(values_of(reduced["a"]), {0, size - 107, 0});
  CHECK_SAME(values_of(reduced["n"]), {7, size - 16, 9});
  const Column sums = workbench().run("{plugin: segmented_scan, compute: {s: sum(x)}}", lists)["s"];
  CHECK_SAME(Json(context.download(sums.view<int64_t>().values + size - 11, 3)), {size - 13, size - 12, 1});
}

TEST_CASE("nest names the first bad boundary") {
  const auto nest = [](const std::string& way, const Json& boundaries) {
    return values_of(workbench().run(
        "{plugin: nest, " + way + ": u.b}",
        {{"t", Table("x", column_of("int8", {1, 2, 3}))}, {"u", Table("b", column_of("int32", boundaries))}})["x"]);
  };
  const Json lists = Json::parse("[[1], [], [2, 3]]");
  CHECK_SAME(nest("offsets", {0, 1, 1, 3}), lists);
  CHECK_SAME(nest("starts", {0, 1, 1}), lists);
  CHECK_SAME(nest("lengths", {1, 0, 2}), lists);
  CHECK_FAILS(nest("offsets", {1, 3}), "offsets[0] is 1");
  CHECK_FAILS(nest("offsets", {0, 2, 1, 9}), "offsets[2] is 1");
  CHECK_FAILS(nest("offsets", {0, 2}), "the last must be");
  CHECK_FAILS(nest("starts", {0, nullptr}), "starts[1] is null");
  CHECK_FAILS(nest("lengths", {2, -1, 2}), "lengths[1] is -1");
  CHECK_FAILS(nest("lengths", {2, 2}), "lengths[1] is 2");
  CHECK_FAILS(nest("lengths", {1, 1}), "add up to 2");
}

TEST_CASE("lists do not mix with keys or flat columns") {
  const Table input =
      Sample().add("x", "list<int8>", Json::parse("[[1]]")).add("k", "int8", Json::array({1})).table;
  CHECK_FAILS(workbench().run("{plugin: segmented_reduce, by: k, compute: {s: sum(x)}}", input), "is a list");
  CHECK_FAILS(workbench().run("{plugin: segmented_scan, compute: {s: sum(x), t: sum(k)}}", input), "is a list");
}

TEST_CASE("generate gives the same values on either device and in any parts") {
  Workbench::Prepared step(workbench(),
                           "{plugin: generate, rows: 1000, seed: 5, columns: {n: {sequence: -3}, x: {uniform: [0, "
                           "1], type: float32, length: [0, 5]}}}",
                           {});
  const Table whole_table = step.run();
  const Table parts =
      workbench().context.concat({step.run(WL_RUN, 0, 3), step.run(WL_RUN, 1, 3), step.run(WL_RUN, 2, 3)});
  CHECK_SAME(values_of(parts["x"]), values_of(whole_table["x"]));
  CHECK_SAME(values_of(parts["n"])[999], 996);
  Workbench cpu(false);
  const Column x = cpu.run(
      "{plugin: generate, rows: 1000, seed: 5, columns: {n: {sequence: -3}, x: {uniform: [0, 1], type: float32, "
      "length: [0, 5]}}}")["x"];
  CHECK((cpu.context.download(x.values.as<uint8_t>(), x.size * 4) == bytes_of(whole_table["x"])));
}

}  // namespace
}  // namespace warpline::testing
