// `warpline submit` without Slurm: the scripts of a dry run are run here, as Slurm would run them.
#include <arrow/api.h>
#include <arrow/io/file.h>
#include <parquet/arrow/writer.h>

#include "cluster/row_numbers.hpp"
#include "support/command.hpp"

namespace warpline::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool holds(const std::string& whole, std::string_view part) { return whole.find(part) != std::string::npos; }

class Site : public Folder {
 public:
  // Five files of unequal length, with nulls, text and lists.
  explicit Site(const std::string& job) {
    for (int file = 0, n = 0; file < 5; ++file) {
      std::string lines;
      for (const int end = n + 40 + 90 * file; n < end; ++n) {
        lines += text(R"({"n":)", n, R"(,"key":)", n % 11 == 0 ? "null" : text("\"k", n * n % (file + 3), "\""),
                      R"(,"day":"2025-01-0)", 1 + n % 4, R"(","xs":[)", n % 3 == 0 ? "" : text(n, ",7"), "]}\n");
      }
      write(text("data/", file, ".jsonl"), lines);
    }
    write("job.yaml", job);
  }

  Outcome dry_run(Words arguments) const {
    arguments.insert(arguments.begin(), {"submit", "job.yaml", "--dry-run", "--device", on_gpu() ? "gpu" : "cpu"});
    return warpline(arguments);
  }

  Words scripts(const Words& arguments) const {
    const Outcome outcome = dry_run(arguments);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    const size_t second = outcome.out.find("\n#!/bin/sh\n");
    if (second == std::string::npos) return {outcome.out};
    return {outcome.out.substr(0, second + 1), outcome.out.substr(second + 1)};
  }

  // From another folder, as under sbatch --chdir.
  Outcome task(const std::string& script, int index = 0) const {
    write("task.sh", script);
    return wait(start({"env", "-C", "/", text("SLURM_ARRAY_TASK_ID=", index), "sh", *this / "task.sh"}));
  }

  void run_in_shards(int shards, Words arguments = {}) const {
    arguments.push_back(text("--shards=", shards));
    const Words both = scripts(arguments);
    REQUIRE(both.size() == 2);
    for (int shard = shards; shard-- > 0;) REQUIRE_RUNS(task(both[0], shard));
    REQUIRE_RUNS(task(both[1]));
  }

  // Submits to a stand-in for sbatch, which keeps the first script and runs nothing.
  Outcome submit(Words arguments) const {
    write("bin/sbatch", "#!/bin/sh\n[ -e submitted ] || cat >submitted\necho 7\n");
    fs::permissions(*this / "bin/sbatch", fs::perms::owner_all);
    fs::remove(*this / "submitted");
    arguments.insert(arguments.begin(), {"env", "PATH=" + (*this / "bin").string() + ":/usr/bin:/bin",
                                         warpline_program(), "submit", "job.yaml", "--device=cpu"});
    return wait(start(arguments));
  }
};

std::string job_with(const std::string& steps, const std::string& more_outputs = "") {
  return "params: {least: 0}\ninputs:\n  rows: data/*.jsonl\nsteps:\n" + steps +
         "outputs:\n  result: out/result.jsonl\n" + more_outputs;
}

constexpr const char* grouped = R"(
  - {plugin: filter, name: kept, where: "n >= ${least} and key != 'k1'"}
  - plugin: segmented_reduce
    by: [key, day]
    compute: {total: sum(n), a: first(n), z: last(key), most: max(day), rows: count()}
)";

void check_shards_equal_plain_run(const std::string& job, const Words& arguments = {}) {
  INFO(job);
  const Site site(job);
  Words plain = arguments;
  plain.emplace_back("--output-dir=plain");
  REQUIRE_RUNS(site.run(job, plain));
  for (const int shards : {1, 3, 5}) {
    fs::remove_all(site / "out");
    site.run_in_shards(shards, arguments);
    for (const fs::directory_entry& entry : fs::directory_iterator(site / "plain/out")) {
      const std::string name = "out/" + entry.path().filename().string();
      if (name.ends_with(".jsonl"))
        CHECK((fs::exists(site / name) && site.read(name) == site.read("plain/" + name)));
    }
  }
}

TEST_CASE("shards give a plain run's rows") {
  SUBCASE("a grouped reduction, with outputs along the way") {
    check_shards_equal_plain_run(job_with(grouped, "  kept: out/kept.jsonl\n  rows: out/rows.jsonl\n"));
  }
  SUBCASE("shards that keep no row") {
    check_shards_equal_plain_run(job_with(grouped), {"--set=least=1000"});
    check_shards_equal_plain_run(job_with(grouped), {"--set=least=5000"});
  }
  SUBCASE("in batches") {
    check_shards_equal_plain_run(job_with("  - {plugin: map, compute: {m: xs * 2}}\n"), {"--memory-limit=64KiB"});
  }
  SUBCASE("states and rows of other types") {
    const std::string typed = R"(
  - plugin: map
    name: typed
    compute:
      odd: n % 2 == 1
      small: float32(n / 4)
      large: uint64(n) + 18446744073709000000
      ratio: (n % 3) / (n % 2)
  - plugin: segmented_reduce
    by: odd
    compute: {a: sum(small), b: max(large), c: max(ratio), d: any(odd), e: min(key), f: mean(n), g: last(small)}
)";
    check_shards_equal_plain_run(job_with(typed, "  typed: out/typed.jsonl\n"));
  }
  SUBCASE("the first rows of a sort") {
    const std::string sort = "  - {plugin: sort, by: [day desc, key], limit: 40}\n";
    check_shards_equal_plain_run(job_with(sort));
    check_shards_equal_plain_run(job_with(sort + "  - {plugin: select, columns: xs}\n"));
  }
  SUBCASE("a histogram") {
    check_shards_equal_plain_run(job_with("  - {plugin: histogram, of: xs, bins: 9, from: 0, to: 900}\n"));
  }
  SUBCASE("whole-table steps after the cut, which need few columns or none") {
    const std::string filter = "  - {plugin: filter, where: n % 3 == 1}\n";
    check_shards_equal_plain_run(job_with(filter + "  - {plugin: sort, by: [key, n desc]}\n"));
    check_shards_equal_plain_run(job_with(filter + "  - {plugin: segmented_reduce, compute: {m: median(n)}}\n"));
    check_shards_equal_plain_run(job_with(filter + "  - {plugin: segmented_scan, compute: {c: count()}}\n" +
                                          "  - {plugin: select, columns: c}\n"));
  }
  SUBCASE("a join with a table that another step makes and writes") {
    check_shards_equal_plain_run(R"(
inputs:
  rows: data/*.jsonl
  few: data/0.jsonl
steps:
  - {plugin: segmented_reduce, name: middles, input: few, by: key, compute: {middle: median(n)}}
  - {plugin: join, input: rows, lookup: middles, keys: key}
outputs: {result: out/result.jsonl, middles: out/middles.jsonl}
)");
  }
  SUBCASE("an input that two steps read") {
    const std::string totals = "  - {plugin: segmented_reduce, name: totals, by: key, compute: {total: sum(n)}}\n";
    for (const char* second : {"join, lookup: totals, keys: key", "unnest, row: from", "select, columns: n"})
      check_shards_equal_plain_run(
          job_with(text(totals, "  - {input: rows, plugin: ", second, "}\n"), "  totals: out/totals.jsonl\n"));
  }
  SUBCASE("row numbers, at the front and after a step that drops rows") {
    const std::string unnest = "  - {plugin: unnest, row: from}\n";
    check_shards_equal_plain_run(job_with(unnest));
    check_shards_equal_plain_run(job_with("  - {plugin: filter, name: kept, where: n % 5 > 0}\n" + unnest +
                                              "  - {plugin: segmented_reduce, compute: {s: sum(from)}}\n",
                                          "  kept: out/kept.jsonl\n"));
  }
  SUBCASE("sources") {
    const auto job = [](const std::string& steps) {
      return "steps:\n" + steps + "outputs: {result: out/result.jsonl}\n";
    };
    const std::string generate = "  - {plugin: generate, rows: 50001, columns: {x: {uniform: [0, 99]}}}\n";
    check_shards_equal_plain_run(job(generate), {"--memory-limit=1MiB"});
    check_shards_equal_plain_run(job(generate + "  - {plugin: sort, by: x, limit: 900}\n"));
    check_shards_equal_plain_run(job("  - {plugin: prime_sieve, to: 1e7, modulus: 4, window: 3e6}\n"));
    check_shards_equal_plain_run(job("  - {plugin: prime_sieve, to: 1e5, emit: primes}\n"));
  }
}

TEST_CASE("row groups are shared out, and a map column travels through their shards") {
  const Site site("");
  const auto maps = io::check(arrow::MakeArrayOfNull(arrow::map(arrow::utf8(), arrow::int32()), 6));
  const auto table = arrow::Table::Make(arrow::schema({arrow::field("m", maps->type())}), {maps});
  const auto file = io::check(arrow::io::FileOutputStream::Open(site / "maps.parquet"));
  io::check(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), file, 2));
  io::check(file->Close());
  for (const char* steps : {"[{plugin: map, compute: {c: 3 * 2}}, {plugin: sort, by: c, limit: 1}]",
                            "[{plugin: segmented_reduce, compute: {m: first(m), c: count()}}]"}) {
    site.write("job.yaml",
               text("inputs: {maps: maps.parquet}\nsteps: ", steps, "\noutputs: {result: out.jsonl}\n"));
    site.run_in_shards(3);
    CHECK(site.read("out.jsonl") == "{\"m\":null,\"c\":6}\n");
  }
}

TEST_CASE("a step that numbers rows is found out by its results") {
  const Site site(job_with("  - {plugin: unnest, row: from}\n  - {plugin: unnest, input: rows, position: at}\n"));
  site.write("job.yaml", site.read("job.yaml") + "  unnest#1: out/numbered.jsonl\n");
  job::Job job(site / "job.yaml", {});
  const plan::JobPlan plan(job, {});
  runtime::Workspace workspace(on_gpu() ? runtime::open_gpu(0, 1) : runtime::open_cpu(), std::nullopt, 1);
  runtime::Journal journal;
  runtime::Progress progress(false);
  runtime::Stages stages(plan, workspace, journal, progress);
  const Table rows = stages.read(plan.tables[0], runtime::dataset_of(plan.tables[0]).pieces());
  const auto verdict = [&](size_t step) {
    return error_of([&] { cluster::require_no_row_numbers(stages, step, {rows}); });
  };
  CHECK(holds(verdict(0), "step 'unnest#1': its result depends on row numbers"));
  CHECK(verdict(1).empty());
}

TEST_CASE("the merge's report counts the shards' rows, and what they left out") {
  const Site site(job_with(grouped));
  REQUIRE_RUNS(site.run(job_with(grouped), {"--output-dir=plain"}));
  site.run_in_shards(3);
  const Json plain = site.json("plain/out/job.report.json")["steps"],
             merged = site.json("out/job.report.json")["steps"];
  REQUIRE(merged.size() == 2);
  for (const size_t step : {0, 1}) {
    for (const char* key : {"name", "rows_in", "rows_out", "left_out"})
      CHECK(merged[step][key] == plain[step][key]);
  }
}

TEST_CASE("a dry run writes nothing, and shows what sbatch would get") {
  const Site site(job_with(grouped));
  const Words before = site.names();
  const Words both = site.scripts({"--shards=4", "--threads=3", "--", "--time", "5", "--array=%2"});
  CHECK(site.names() == before);
  CHECK(holds(both.at(0), "sbatch --time 5 --array=0-3%2\n"));
  CHECK(holds(both.at(0), "#SBATCH --cpus-per-task=3\n"));
  CHECK(holds(both.at(1), "sbatch --time 5 --dependency=afterok:SHARDS_JOB_ID --kill-on-invalid-dep=yes\n"));
  const Outcome many = site.dry_run({"--shards=9"});
  CHECK((many.says("there will be 5") && holds(many.out, "--array=0-4\n")));
}

TEST_CASE("a GPU is asked for unless the device is the CPU, or the user asks") {
  const Site site(job_with(grouped));
  const auto script = [&](Words arguments) {
    arguments.insert(arguments.begin(), {"submit", "job.yaml", "--dry-run"});
    const Outcome outcome = site.warpline(arguments);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return outcome.out;
  };
  CHECK(holds(script({}), "#SBATCH --gres=gpu:1\n"));
  CHECK(holds(script({"--device=gpu:1"}), "#SBATCH --gres=gpu:2\n"));
  CHECK(!holds(script({"--device=cpu"}), "--gres"));
  CHECK(!holds(script({"--", "--gpus=h100:1"}), "--gres"));
}

TEST_CASE("names, paths and values stay text in a script") {
  const Site site(R"(
name: ${word}
params: {word: none}
inputs: {one: {values: [1]}}
steps: [{plugin: map, compute: {word: "${word}"}}]
outputs: {result: result.jsonl}
)");
  const std::string word = "a b'\"\\ $(exit 3) `exit 4`; %j é\r\nEND_OF_JOB\n#SBATCH --bad\nexit 5";
  const std::string folder = word + "\xFF";
  const std::string script =
      site.scripts({"--set", "word=" + word, "--output-dir", folder, "--", "--comment=" + word})[0];
  CHECK(!holds(script, "\n#SBATCH --bad"));
  REQUIRE_RUNS(site.task(script));
  CHECK(site.columns(folder + "/result.jsonl")["word"][0] == word);
  CHECK(site.json(folder + "/" + word + ".report.json")["name"] == word);
}

TEST_CASE("a task runs the job and the files as they were at submission") {
  const Site site(job_with("  - {plugin: segmented_reduce, compute: {rows: count()}}\n"));
  const std::string script = site.scripts({})[0];
  fs::remove(site / "job.yaml");
  site.write("data/late.jsonl", "{\"n\":1}\n");
  REQUIRE_RUNS(site.task(script));
  CHECK(site.columns("out/result.jsonl")["rows"][0] == 1100);

  std::string later = script;
  later.replace(later.find("\"format\": 1"), 11, "\"format\": 2");
  CHECK_REFUSED(site.task(later), 2, "another version");
}

TEST_CASE("a sweep runs its grid, and refuses runs that collide") {
  const auto job = [](const std::string& name, const std::string& output) {
    return text(
        "name: ", name, "\nparams: {a: 1, b: 1, from: 0.jsonl}\ninputs:\n  rows: data/${from}\n",
        "steps: [{plugin: segmented_reduce, compute: {x: \"max(${a} + ${b} + 0 * n)\"}}]\noutputs:\n  result: ",
        output, "\n");
  };
  const Site site(job("sum-${a}-${b}", "out/${a}-${b}.jsonl"));
  const std::string script = site.scripts({"--each=a=1,2", "--each=b=10,20,30"})[0];
  CHECK(holds(script, "--array=0-5\n"));
  for (int run = 0; run < 6; ++run) {
    REQUIRE_RUNS(site.task(script, run));
    const int a = 1 + run / 3, b = 10 + 10 * (run % 3);
    CHECK(site.columns(text("out/", a, "-", b, ".jsonl"))["x"][0] == a + b);
  }
  CHECK_REFUSED(site.task(script, 6), 2, "no run 6");
  CHECK_REFUSED(site.dry_run({"--each=a=1,1"}), 2, "is the output of run 0 (a=1) and the output of run 1");
  CHECK_REFUSED(site.dry_run({"--each=a=1,2", "--report=r.json"}), 2, "leave out --report");
  CHECK_REFUSED(site.dry_run({"--each=a=1,2", "--trace=t.json"}), 2, "leave out --trace");
  CHECK_REFUSED(site.dry_run({"--each=a=1,text"}), 2, "while checking run 1 (a=text)");
  site.write("job.yaml", job("sum", "out/${a}.jsonl"));
  CHECK_REFUSED(site.dry_run({"--each=a=1,2"}), 2, "the job's `name`");
  site.write("job.yaml", job("sum-${from}", "data/0${from}")).write("data/00.jsonl", "{\"n\":1}\n");
  CHECK_REFUSED(site.dry_run({"--each=from=0.jsonl,00.jsonl"}), 2, "and the input of run 1");
}

TEST_CASE("wrong requests are refused") {
  const Site site(job_with(grouped));
  for (const auto& [arguments, words] :
       std::vector<std::pair<Words, std::string>>{{{"--shards=0"}, "--shards takes 1 to"},
                                                  {{"--shards=2", "--each=least=1,2"}, "cannot be combined"},
                                                  {{"--each=least"}, "NAME=A,B,C"},
                                                  {{"--each=least=1,,2"}, "empty value"},
                                                  {{"--each=least=1", "--each=least=2"}, "twice"},
                                                  {{"--each=least=1", "--set=least=2"}, "both --set and --each"},
                                                  {{"--each=leest=1"}, "did you mean 'least'"},
                                                  {{"--", "--array=0-3"}, "--array=%N"},
                                                  {{"--", "-W"}, "before the --"}}) {
    CHECK_REFUSED(site.dry_run(arguments), 2, words);
  }
  site.write("job.yaml", job_with("  - {plugin: sort, name: ordered, by: n}\n"));
  CHECK_REFUSED(site.dry_run({"--shards=2"}), 2, "step 'ordered' needs its whole input");
  site.write("job.yaml", job_with("  - {plugin: sort, by: m}\n"));
  CHECK_REFUSED(site.submit({}), 2, "job.yaml:5:");
  CHECK(!fs::exists(site / "submitted"));
}

TEST_CASE("submitting again redoes only what it must, and says why") {
  const Site site(job_with(grouped));
  const std::string merge = site.scripts({"--shards=4"})[1];
  REQUIRE_RUNS(site.submit({"--shards=4"}));
  const std::string shard = site.read("submitted");
  REQUIRE_RUNS(site.task(shard, 1));
  CHECK_REFUSED(site.task(merge), 1, "shard 0 is unfinished");
  CHECK(!fs::exists(site / "out/result.jsonl"));
  CHECK(site.submit({"--shards=4", "--threads=1"}).says("redoing 0,2-3"));

  SUBCASE("all are finished") {
    for (const int index : {0, 2, 3}) REQUIRE_RUNS(site.task(shard, index));
    CHECK(site.submit({"--shards=4"}).says("only merging"));
    REQUIRE_RUNS(site.task(site.read("submitted")));
    CHECK(fs::exists(site / "out/result.jsonl"));
  }
  SUBCASE("another job") {
    CHECK(site.submit({"--shards=4", "--set=least=3"}).says("redoing all 4 shards, because the job changed"));
    CHECK(std::ranges::distance(fs::directory_iterator(site / "out/result.jsonl.shards")) == 1);
  }
  SUBCASE("another cut") { CHECK(site.submit({"--shards=3"}).says("the division into shards changed")); }
  SUBCASE("a changed input") {
    site.write("data/4.jsonl", site.read("data/3.jsonl"));
    CHECK_REFUSED(site.task(shard, 0), 1, "changed after the job was submitted");
    CHECK(site.submit({"--shards=4"}).says("data/4.jsonl changed"));
  }
  SUBCASE("a new input") {
    site.write("data/5.jsonl", site.read("data/3.jsonl"));
    CHECK(site.submit({"--shards=4"}).says("data/5.jsonl is new"));
  }
}

}  // namespace
}  // namespace warpline::testing
