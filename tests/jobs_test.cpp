// Job files, the commands, and what a run says of itself.
#include <fstream>

#include "base/machine.hpp"
#include "base/words.hpp"
#include "job/scalars.hpp"
#include "plan/plan.hpp"
#include "support/command.hpp"

namespace warpline::testing {
namespace {

// The errors of a job, without running it.
std::string errors_of(const std::string& yaml, const std::vector<job::Setting>& settings = {}) {
  const Folder folder;
  folder.write("job.yaml", yaml);
  return error_of([&] {
    job::Job job(folder / "job.yaml", settings);
    const plan::JobPlan plan(job, {});
  });
}

#define CHECK_ERROR(errors, words) CHECK_FAILS(throw Error(errors), words)

TEST_CASE("integers are exact in every spelling") {
  const auto value = [](const char* words) { return text(job::parse_whole(words).value_or(-999)); };
  CHECK_EQ(value("2^64-1"), "18446744073709551615");
  CHECK_EQ(value("510510*64 + 1_000"), "32673640");
  CHECK_EQ(value("1.5e19"), "15000000000000000000");
  CHECK_EQ(value("-2^2"), "-4");
  CHECK_EQ(value("010"), "10");
  for (const char* refused : {"1.5", "1e-1", "2^200", "1e99999999999", "", "1+", "x"})
    CHECK_EQ(value(refused), "-999");
  CHECK_EQ(job::resolve_scalar("no", false).kind, WL_TEXT);
  CHECK_EQ(parse_bytes("1.5 KiB"), 1536);
  CHECK_EQ(parse_bytes("2MB"), 2'000'000);
  CHECK_FALSE(parse_bytes("8 gallons"));
}

TEST_CASE("check reports every error that it can, each at its place") {
  const std::string errors = errors_of(R"(inputs: {t: {values: [1]}}
steps:
  - plugin: segmented_scan
    compute:
      a: sum(valeu)
      b: summ(value)
  - plugin: sort
    limit: -1
  - {plugin: filter, input: t, where: value}
outputs: {reslt: out.csv, t: out.xls}
)");
  for (const char* words :
       {"job.yaml:5:14: unknown column 'valeu'; did you mean 'value'?",
        "job.yaml:6:10: unknown function 'summ'; did you mean 'sum'?", "job.yaml:7:5: 'by' is missing",
        "job.yaml:8:12: limit: -1 is too small", "job.yaml:9:39: `where` must be a bool", "unknown table 'reslt'",
        "unknown format 'xls'"}) {
    CHECK_ERROR(errors, words);
  }
}

TEST_CASE("a job takes any line ends, and odd spaces are named") {
  for (const char* end : {"\n", "\r\n", "\r"})
    CHECK_EQ(errors_of(text("\uFEFFinputs:", end, "  t: {values: [1]}", end, "outputs: {t: a.csv}", end)), "");
  CHECK_ERROR(errors_of("inputs:\n\tt: {values: [1]}\noutputs: {t: a.csv}"),
              "job.yaml:2:1: this line is indented with a tab");
  CHECK_ERROR(errors_of("inputs:\n\u00A0\u00A0t: {values: [1]}\noutputs: {t: a.csv}"),
              "job.yaml:2:1: this is a no-break space");
}

TEST_CASE("text that is not UTF-8 is refused in a job's values, where it could match nothing") {
  const std::string job = "params: {city: Oslo}\ninputs: {t: {values: [1]}}\noutputs: {t: a.csv}\n";
  CHECK_EQ(errors_of(job + "# K\xF6ln"), "");
  CHECK_ERROR(errors_of(job + "steps:\n- plugin: filter\n  where: city == 'K\xF6ln'"),
              "job.yaml:6:10: this is not UTF-8");
  const Folder folder;
  CHECK_REFUSED(folder.run(job, {"--set", "city=K\xF6ln"}), 2, "the value of 'city' is not UTF-8");
}

TEST_CASE("a ! that YAML would drop is an error") {
  const std::string job =
      "inputs: {t: {values: [true]}}\noutputs: {result: a.csv}\nsteps:\n- plugin: filter\n  where: ";
  for (const char* negation : {"!value", "! value", "! (value or value)", "&kept ! value"})
    CHECK_ERROR(errors_of(job + negation), "is a YAML tag");
  for (const char* quoted : {"'not value'", "&kept 'not value'"}) CHECK_EQ(errors_of(job + quoted), "");
  for (const bool is_big_endian : {false, true}) {
    const auto as_utf16 = [&](const std::string& ascii) {
      std::string bytes = is_big_endian ? "\xFE\xFF" : "\xFF\xFE";
      for (const char c : ascii) bytes += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
      return bytes;
    };
    CHECK_ERROR(errors_of(as_utf16(job + "! value")), "is a YAML tag");
    CHECK_EQ(errors_of(as_utf16(text("#", std::string(200, '!'), "\n", job, "'not value'"))), "");
  }
}

TEST_CASE("an expression that is left blank is an error, but null is a literal") {
  for (const char* start : {"", "\uFEFF# Köln\r\n"}) {
    const auto errors = [&](const char* step) {
      return errors_of(text(start, "inputs: {t: {values: [1]}}\noutputs: {result: a.csv}\nsteps:\n  - ", step));
    };
    for (const char* blank : {"plugin: filter\n    where:", "plugin: filter\n    where: # later\n    name: n\n",
                              "{plugin: filter, where: }", "{where: , plugin: filter}", "{plugin: filter, where}",
                              "{plugin: filter, where: ''}", "plugin: map\n    compute:\n      a:\n      n: 1",
                              "plugin: map\n    compute:\n      a:\n    name: n"}) {
      CAPTURE(blank);
      CHECK_ERROR(errors(blank), "the expression is empty");
    }
    for (const char* spelled :
         {"plugin: filter\n    where: null", "plugin: filter\n    where:\n      ~\n",
          "{plugin: filter, where:\n     NULL}", "{plugin: map, compute: {a: &a null, b: *a}}"}) {
      CAPTURE(spelled);
      CHECK_EQ(errors(spelled), "");
    }
  }
}

TEST_CASE("names and paths may not clash") {
  const std::string input = "inputs: {t: {values: [1]}}\n";
  CHECK_ERROR(errors_of(input + "steps: [{plugin: select, columns: value, name: t}]\noutputs: {t: a.csv}"),
              "used twice");
  CHECK_ERROR(errors_of(input + "outputs: {t: a.csv, result: b/../a.csv}"), "is also the output 't'");
  CHECK_ERROR(errors_of(input + "outputs: {t: '${where}'}"), "unknown parameter 'where'");
  CHECK_ERROR(errors_of("params: {n: 1}\n" + input + "outputs: {t: a.csv}", {{"m", "2"}}), "no parameter 'm'");
}

TEST_CASE("a job's size, nesting and aliases have limits") {
  CHECK_ERROR(errors_of("a: " + std::string(100, '[') + std::string(100, ']')), "limit of 64");
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n",
              doubling = "params:\n  p0: " + std::string(1000, 'x') + "\n";
  for (int i = 1; i < 30; ++i) {
    laughs += text("a", i, ": &a", i, " [", joined(std::vector<std::string>(10, text("*a", i - 1))), "]\n");
    doubling += text("  p", i, ": ${p", i - 1, "}${p", i - 1, "}\n");
  }
  CHECK_ERROR(errors_of(laughs), "limit of 1000000");
  CHECK_ERROR(errors_of(doubling), "past the limit");
  CHECK_ERROR(errors_of(std::string(job::most_job_bytes + 1, '#')), "larger than the limit");
}

TEST_CASE("a parameter is one value, and a path from --set starts at the working folder") {
  const Folder folder;
  folder.write("jobs/job.yaml",
               "\xEF\xBB\xBFparams: {file: in.csv, zip: '0', n: 1}\r\ninputs:\r\n  t: ${file}\r\nsteps:\r\n  - "
               "plugin: map\r\n    compute:\r\n"
               "      hit: zip == ${zip}\r\n      square: ${n} ** 2\r\noutputs: {result: out.jsonl}\r\n");
  folder.write("here.csv", "zip\n0870\n1\n");
  REQUIRE_RUNS(
      folder.warpline({"run", "jobs/job.yaml", "--set", "file=here.csv", "--set", "zip=0870", "--set", "n=-3"}));
  CHECK_EQ(folder.columns("jobs/out.jsonl"),
           Json::parse(R"({"zip": ["0870", "1"], "hit": [true, false], "square": [9, 9]})"));
  REQUIRE_RUNS(folder.warpline({"run", "jobs/job.yaml", "--set", "file=here.csv", "--output-dir", "elsewhere"}));
  CHECK_EQ(folder.json("elsewhere/job.report.json")["status"], "ok");
}

TEST_CASE("only the columns that something uses are read, and check says so") {
  const Folder folder;
  folder.write("t.csv", "k,x,unused\na,1,300\nb,,2\n");
  const Outcome ran = folder.run(R"(inputs: {t: {path: t.csv, types: {unused: int8}}}
steps:
  - {plugin: filter, where: x > 0}
  - {plugin: segmented_reduce, name: totals, by: k, compute: {n: count()}}
  - {plugin: sort, by: n}
outputs: {result: "-"}
)",
                                 {"--trace", "trace.json"});
  CHECK_EQ(ran.out, "k,n\na,1\n");
  CHECK(ran.says("1 rows whose filter was null"));
  const std::string plan = folder.warpline({"check", "job.yaml"}).out;
  for (const char* words : {"unused  int8  (not read)", "x       int64  (not kept)", "filter of t; streams",
                            "streams, merging", "needs its whole input"})
    CHECK_ERROR(plan, words);

  const Json report = folder.json("job.report.json");
  CHECK_EQ(report["device"], on_gpu() ? "gpu" : "cpu");
  CHECK_GT(report["peak_bytes"], 0);
  CHECK_EQ(report["steps"][0]["left_out"]["rows whose filter was null"], 1);
  CHECK_EQ(report["steps"][1]["name"], "totals");
  CHECK_EQ(report["steps"][1]["rows_out"], 1);
  CHECK_EQ(report["job"]["steps"][0]["where"], "x > 0");
  CHECK_GE(folder.json("trace.json")["traceEvents"].size(), 10);
}

TEST_CASE("tables are freed after their last reader, and no column visits the host between steps") {
  const Folder folder;
  std::string job = "steps:\n  - {plugin: generate, rows: 1e6, columns: {x: {uniform: [0.0, 1]}}}\n";
  for (int i = 0; i < 2; ++i) {
    job +=
        "  - {plugin: map, compute: {x: x * 2}}\n  - {plugin: segmented_scan, compute: {x: max(x)}}\n"
        "  - {plugin: filter, where: x > 0}\n  - {plugin: sort, by: x}\n";
  }
  REQUIRE_RUNS(
      folder.run(job + "  - {plugin: segmented_reduce, compute: {n: count(x)}}\noutputs: {result: out.csv}\n"));
  const Json report = folder.json("job.report.json");
  CHECK_LT(report["peak_bytes"], 17'000'000);
  CHECK_GT(report["pool"]["reuses"], 0);
  CHECK_LT(report["transfers"]["to_host"]["bytes"], 100'000);
  CHECK_LT(report["transfers"]["to_device"]["bytes"], 100'000);
}

TEST_CASE("the other commands describe plugins and files") {
  const Folder folder;
  CHECK_ERROR(folder.warpline({"plugins"}).out, "segmented_scan");
  CHECK_ERROR(folder.warpline({"plugins", "join"}).out, "default inner");
  CHECK_REFUSED(folder.warpline({"plugins", "jion"}), 2, "did you mean 'join'?");
  CHECK_REFUSED(folder.warpline({"run", "job.yaml", "--devise", "cpu"}), 2, "did you mean '--device'?");
  CHECK_EQ(folder.warpline({"plugins", "--markdown"}).out, folder.read(source_folder() / "docs/plugins.md"));
  CHECK(Json::parse(folder.warpline({"schema"}).out)["$defs"]["step"]["allOf"].size() > 10);
  CHECK_EQ(folder.write("t.csv", "k,x\n\x1B[2J,\n").warpline({"show", "t.csv"}).out,
           "1 rows, 2 columns\nk        x\ntext     text\n\\x1b[2J  null\n");
}

TEST_CASE("every job in the cookbook runs") {
  int jobs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_folder() / "configs")) {
    if (entry.path().extension() != ".yaml") continue;
    CAPTURE(entry.path());
    const Folder folder;
    REQUIRE_RUNS(folder.warpline({"run", entry.path(), "--device", on_gpu() ? "gpu" : "cpu", "--output-dir", ".",
                                  "--report", "report.json"}));
    CHECK_GT(folder.json("report.json")["writes"][0]["rows"], 0);
    ++jobs;
  }
  CHECK_GE(jobs, 11);
}

bool system_keeps_own_peak() {
  std::string status;
  std::getline(std::ifstream("/proc/self/status"), status, '\0');
  return status.find("VmHWM") != std::string::npos;
}

TEST_CASE("the report's host memory leaves out that of the program that started the run" *
          doctest::skip(!system_keeps_own_peak())) {
  const std::string ballast(size_t{400} << 20, 'x');
  const Folder folder;
  folder.write("job.yaml", "inputs: {t: {values: 1}}\noutputs: {t: t.csv}");
  REQUIRE_RUNS(folder.warpline({"run", "job.yaml", "--device", "cpu"}));
  CHECK_LT(folder.json("job.report.json")["host_peak_bytes"], ballast.find_last_of('x'));
}

TEST_CASE("the default memory limit is the lowest of the process's cgroups") {
  const Folder root;
  root.write("proc/self/cgroup", "0::/slurm/job_7/step_0\n")
      .write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n")
      .write("sys/fs/cgroup/slurm/job_7/memory.max", "4096\n");
  CHECK_EQ(allowed_memory(root / ""), 4096);
  root.write("proc/self/cgroup", "5:cpuset:/a\n4:memory:/job\n")
      .write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8192\n");
  CHECK_EQ(allowed_memory(root / ""), 8192);
}

}  // namespace
}  // namespace warpline::testing
