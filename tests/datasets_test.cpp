// Globs and directories: file order, partition keys, and one schema for all files.
#include "support/files.hpp"

namespace warpline::testing {
namespace {

TEST_CASE("files are read with their numbers in order") {
  const Folder directory;
  for (const std::string number : {"10", "9", "08", "100000000000000000000"})
    directory.write("part" + number + ".csv", "x\nn" + number + "\n");
  CHECK_SAME(values_of(read_input(directory, "part*.csv")["x"]), {"n08", "n9", "n10", "n100000000000000000000"});
}

TEST_CASE("a directory is a dataset, with its partition keys as columns") {
  const Folder directory;
  directory.write("run=3/d/year=2024/city=S%C3%A3o%20P/a.csv", "x\n1\n2\n")
      .write("run=3/d/year=999/city=__HIVE_DEFAULT_PARTITION__/a.csv", "x\n3\n");
  for (const char* name : {"_SUCCESS", ".a.crc", "_temporary/a.csv", "job.report.json"})
    directory.write(text("run=3/d/", name), "x\n7\n");
  for (const std::string path : {"d", "d/*/*/*.csv", "d/year=*"}) {
    directory.write("run=3/job.yaml", "inputs: {t: '" + path + "'}\noutputs: {t: '-'}");
    CHECK_EQ(directory.warpline({"run", "run=3/job.yaml", "--device", on_gpu() ? "gpu" : "cpu"}).out,
             "x,year,city\n3,999,\n1,2024,São P\n2,2024,São P\n");
  }
  CHECK_SAME(values_of(read_input(directory, "{path: run=3/d, columns: year}")["year"]), {999, 2024, 2024});
  directory.write("e/k=1/a.csv", "k,x\n1,5\n");
  CHECK_EQ(joined(read_input(directory, "e").names), "k, x");
}

TEST_CASE("one order of day and month serves all files") {
  const Folder directory;
  directory.write("a.csv", "d\n03/04/2025\n").write("b.csv", "d\n25/12/2025\n");
  const auto run = [&](const std::string& options) {
    return directory.run("inputs: {t: {path: '?.csv', " + options +
                         "}}\nsteps: [{plugin: sort, by: d}]\noutputs: {result: '-'}");
  };
  CHECK_EQ(run("").out, "d\n2025-04-03\n2025-12-25\n");
  directory.write("c.csv", "d\n12/25/2025\n");
  CHECK_REFUSED(run(""), 2, "c.csv: its dates have the month first");
  CHECK_REFUSED(run("types: {d: date}"), 2, "`date_format`");
}

TEST_CASE("the globs of `files` must match the same names") {
  const Folder directory;
  for (const char* name : {"x_a.csv", "x_b.csv", "y-a.tsv", "y-b.tsv", "z_b.csv", "z_c.csv"})
    directory.write(name, "v\n1\n");
  CHECK_EQ(read_input(directory, "{files: {x: x_*.csv, y: y*}}").rows, 2);
  CHECK_FAILS(read_input(directory, "{files: {x: x_*.csv, z: z_*.csv}}"), "z_b.csv would be paired with");
}

TEST_CASE("files may differ in type where no value changes, or where the column is not read") {
  const Folder directory;
  const auto write_files = [&](const Column& first, const Column& second) {
    const Table keys("k", column_of("int8", Json::array({1})));
    write_table(directory / "a.parquet", keys.with("x", first));
    write_table(directory / "b.parquet", keys.with("x", second));
  };
  const auto read = [&] { return values_of(read_input(directory, "'?.parquet'")["x"]); };
  const Column nulls = column_of("float64", Json::array({nullptr})),
               strings = column_of("text", Json::array({"a"}));
  const Column fraction = column_of("float64", Json::array({1.5}));
  write_files(nulls, strings);
  CHECK_SAME(read(), {nullptr, "a"});
  write_files(strings, nulls);
  CHECK_SAME(read(), Json::array({"a", nullptr}));
  write_files(column_of("int64", Json::array({9007199254740994})), fraction);
  CHECK_SAME(read(), {9007199254740994.0, 1.5});
  write_files(column_of("int64", Json::array({9007199254740993})), fraction);
  CHECK_FAILS(read(), "does not fit float64");
  write_files(strings, fraction);
  CHECK_FAILS(read(), "b.parquet: it is float64 here, but text");
  CHECK_EQ(
      directory.run("inputs: {t: '?.parquet'}\nsteps: [{plugin: select, columns: k}]\noutputs: {result: '-'}").out,
      "k\n1\n1\n");
}

}  // namespace
}  // namespace warpline::testing
