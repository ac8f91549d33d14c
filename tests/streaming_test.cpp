// Input larger than the memory limit gives the rows of a plain run.
#include "support/command.hpp"

namespace warpline::testing {
namespace {

constexpr int64_t limit = 1 << 20;

// Ten times the limit, in one row group and in many CSV blocks.
const Folder& inputs() {
  static const Folder folder;
  static const Outcome made = folder.run(R"yaml(steps:
  - plugin: generate
    rows: 150000
    columns: {k: {uniform: [0, 50]}, n: {uniform: [-1000, 1000]}, xs: {uniform: [0, 9], length: [0, 12]}}
  - plugin: map
    compute: {word: text(k), n: "if(n % 7 == 0, null, n)"}
outputs: {result: big.parquet}
)yaml");
  REQUIRE_RUNS(made);
  return folder;
}

void check_streams(const std::string& job) {
  CAPTURE(job);
  const Folder folder;
  const std::string whole = text("inputs:\n  t: ", (inputs() / "big.parquet"),
                                 "\n  u: {values: [1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 40], names: k}\nsteps:\n",
                                 job, "\noutputs: {result: out.csv}\n");
  REQUIRE_RUNS(folder.run(whole));
  const std::string plain = folder.read("out.csv");
  REQUIRE_RUNS(folder.run(whole, {"--memory-limit", text(limit)}));
  CHECK((folder.read("out.csv") == plain));
  const Json report = folder.json("job.report.json");
  CHECK_LE(report["peak_bytes"], limit);
  CHECK_GT(report["steps"][0]["batches"], 5);
}

TEST_CASE("row-by-row steps stream") {
  check_streams(
      "- {plugin: segmented_scan, compute: {s: sum(xs)}}\n- {plugin: filter, where: n > 900}\n- {plugin: unnest, "
      "row: r}");
  check_streams(
      "- {plugin: join, lookup: u, keys: k}\n- {plugin: combinations, of: xs, as: [i, j]}\n- {plugin: select, "
      "columns: [word, i]}");
}

TEST_CASE("reductions and histograms merge their batches") {
  check_streams(
      "- {plugin: segmented_reduce, by: word, compute: {s: sum(n), m: mean(n), f: first(n), l: max(word), c: "
      "count(), t: 'sum(len(xs))'}}");
  check_streams(
      "- {plugin: segmented_reduce, compute: {s: sum(n * 9000000000000), c: count(n), any: any(k > 49)}}");
  check_streams("- {plugin: histogram, of: xs, weight: n, bins: 4, from: 0, to: 8}");
}

TEST_CASE("a sort with a limit merges its batches, and ties keep their order") {
  check_streams("- {plugin: sort, by: [word desc, n], limit: 300}");
  check_streams("- {plugin: sort, by: k, limit: 7}\n- {plugin: select, columns: xs}");
  check_streams("- {plugin: sort, by: k, limit: 0}");
}

TEST_CASE("an input streams once for each step that reads it") {
  check_streams(R"yaml(- {plugin: segmented_reduce, name: totals, by: k, compute: {total: sum(n)}}
- {plugin: join, input: t, lookup: totals, keys: k}
- {plugin: filter, name: large, where: n * 50 > abs(total)}
- {plugin: segmented_reduce, name: counts, by: k, compute: {large: count()}}
- {plugin: segmented_reduce, input: t, compute: {m: max(xs)}}
- {plugin: keyed_combine, lookup: counts, keys: k, combine: {large: sum(large)}})yaml");
}

TEST_CASE("a source streams, and a filter makes room for a sort") {
  check_streams(
      "- {plugin: generate, rows: 1e6, columns: {x: {uniform: [0, 1e6]}}}\n- {plugin: filter, where: x < 1000}\n- "
      "{plugin: sort, by: x}");
}

TEST_CASE("a small input whose rows multiply past the limit goes on in batches, if they are merged") {
  const Folder folder;
  const Outcome ran = folder.run(R"yaml(steps:
  - {plugin: generate, name: side, rows: 1000, columns: {k: {uniform: [1, 1]}, b: {sequence: 0}}}
  - {plugin: generate, name: rows, rows: 1000, columns: {k: {uniform: [1, 1]}, a: {sequence: 0}}}
  - {plugin: join, lookup: side, keys: k}
  - {plugin: segmented_reduce, compute: {n: count(), s: sum(a * b)}}
  - {plugin: map, compute: {n: n + 1}}
outputs: {result: '-', rows: rows.jsonl}
)yaml",
                                 {"--memory-limit", text(limit)});
  REQUIRE_RUNS(ran);
  CHECK_EQ(ran.out, text("n,s\n1000001,", int64_t{499'500} * 499'500, "\n"));
  CHECK_EQ(folder.columns("rows.jsonl")["a"].size(), 1000);
}

TEST_CASE("so does one that is only written, unless the disk could not hold it either") {
  const Folder folder;
  const std::string pairs = R"yaml(params: {length: 20}
steps:
  - {plugin: generate, rows: 1000, columns: {xs: {uniform: [0, 9], type: int8, length: ["${length}", "${length}"]}}}
  - {plugin: combinations, of: xs, as: [i, j, k]}
outputs: {result: out.csv}
)yaml";
  REQUIRE_RUNS(folder.run(pairs));
  const std::string plain = folder.read("out.csv");
  REQUIRE_RUNS(folder.run(pairs, {"--memory-limit", text(limit)}));
  CHECK((folder.read("out.csv") == plain));
  CHECK_LE(folder.json("job.report.json")["peak_bytes"], limit);
  CHECK_REFUSED(folder.run(pairs, {"--set", "length=20000"}), 1, "1333133340000000 combinations would take");
}

TEST_CASE("text counts towards a batch, though it stays on the host") {
  const Folder folder;
  std::string csv = "words\n";
  for (int i = 0; i < 3000; ++i) csv += text(i, std::string(2000, 'x'), "\n");
  folder.write("t.csv", csv);
  REQUIRE_RUNS(folder.run("inputs: {t: t.csv}\noutputs: {result: t.parquet}"));
  for (const char* name : {"t.csv", "t.parquet"}) {
    REQUIRE_RUNS(folder.run(
        text("inputs: {t: ", name, "}\nsteps: [{plugin: select, columns: words}]\noutputs: {result: out.csv}"),
        {"--memory-limit", "8MiB"}));
    CHECK((folder.read("out.csv") == csv));
    CHECK_GT(folder.json("job.report.json")["steps"][0]["batches"], 5);
  }
}

TEST_CASE("lists stream even if a few rows hold nearly all of their elements") {
  const Folder folder;
  for (const std::string name : {"t.parquet", "t.arrow", "t.arrows", "t.jsonl"}) {
    CAPTURE(name);
    REQUIRE_RUNS(folder.run(R"yaml(steps:
  - {plugin: generate, name: few, rows: 20000, columns: {xs: {uniform: [1, 1], length: [0, 0]}}}
  - {plugin: generate, name: many, rows: 500, columns: {xs: {uniform: [1, 1], length: [1000, 1000]}}}
  - {plugin: concat, tables: [few, many]}
outputs: {result: )yaml" + name +
                            "}"));
    const Outcome ran = folder.run("inputs: {t: " + name + R"yaml(}
steps:
  - {plugin: segmented_scan, compute: {running: sum(xs)}}
  - {plugin: segmented_reduce, compute: {s: sum(running)}}
  - {plugin: segmented_reduce, compute: {s: sum(s), n: count()}}
outputs: {result: '-'})yaml",
                                   {"--memory-limit", text(limit)});
    REQUIRE_RUNS(ran);
    CHECK_EQ(ran.out, text("s,n\n", 500 * 500'500, ",20500\n"));
  }
}

TEST_CASE("a listing that neither memory nor the disk can hold is refused at once") {
  CHECK_REFUSED(
      Folder().run("steps: [{plugin: prime_sieve, to: 3e15, emit: primes}]\noutputs: {result: out.parquet}\n"), 1,
      "TiB");
}

TEST_CASE("a step that cannot stream names itself and the bytes") {
  const Folder folder;
  const Outcome ran = folder.run(
      "steps:\n- {plugin: generate, rows: 50000, columns: {x: {uniform: [0, 1e15]}, y: {sequence: 0}}}\n"
      "- {plugin: sort, name: ordering, by: x}\noutputs: {result: out.csv}\n",
      {"--memory-limit", "1MiB"});
  CHECK_REFUSED(ran, 1, "step 'ordering': out of memory: it wants 400000 bytes");
  CHECK(ran.says("the pool holds"));

  const auto on_big = [&](const std::string& steps) {
    return folder.run(text("inputs: {t: ", inputs() / "big.parquet", ", u: {values: 1, names: k}}\nsteps: [", steps,
                           "]\noutputs: {result: out.csv}"),
                      {"--memory-limit", text(limit)});
  };
  CHECK_REFUSED(on_big("{plugin: sort, name: s, by: k}"), 1, "step 's' needs all of 't' at once, about ");
  CHECK_REFUSED(on_big("{plugin: join, name: j, input: u, lookup: t, keys: k}"), 1,
                "step 'j' needs all of 't' at once, about ");
  CHECK_REFUSED(on_big("{plugin: filter, name: f, where: k > 1}, {plugin: sort, name: s, by: k}"), 1,
                "step 's' needs all of 'f' at once");
}

TEST_CASE("a decimal on a late line makes its column float64, streamed or not") {
  const Folder folder;
  std::string csv = "x\n";
  for (int i = 0; i < 1'000'000; ++i) csv += "1\n";
  folder.write("t.csv", csv + "0.5\n");
  for (const char* memory : {"1GiB", "1MiB"}) {
    const Outcome ran = folder.run(
        "inputs: {t: t.csv}\nsteps: [{plugin: segmented_reduce, compute: {s: sum(x)}}]\noutputs: {result: '-'}",
        {"--memory-limit", memory});
    CHECK_EQ(ran.out, "s\n1000000.5\n");
  }
}

}  // namespace
}  // namespace warpline::testing
