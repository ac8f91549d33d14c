// What other processes and the shell do to a run: changed inputs, closed descriptors and competing runs.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "io/directory_lock.hpp"
#include "io/pending_file.hpp"
#include "support/files.hpp"

namespace warpline::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr const char* copy_job = "inputs: {t: t.csv}\noutputs: {t: a.csv, result: b.csv}";

void wait_until_planned(const Folder& directory) {
  for (int i = 0; i < 6000 && directory.read(".err").find("running on") == std::string::npos; ++i)
    std::this_thread::sleep_for(10ms);
}

void write_constant(const fs::path& path, int value) {
  write_table(path, workbench().run(text("{plugin: generate, rows: 600000, columns: {value: {uniform: [", value,
                                         ", ", value, "]}}}")));
}

TEST_CASE("an input that changes after planning gives the old result, or an error that names it") {
  for (const std::string name : {"t.parquet", "t.csv", "t.npy", "t.arrow"}) {
    for (const std::string change : {"rename", "overwrite", "truncate"}) {
      CAPTURE(name);
      CAPTURE(change);
      const Folder directory;
      write_constant(directory / name, 1);
      write_constant(directory / ("new." + name), 2);
      fs::last_write_time(directory / name, fs::file_time_type::clock::now() - 1h);
      // Opening the output, a FIFO, blocks the run between planning and reading.
      REQUIRE(mkfifo((directory / "out.csv").c_str(), 0600) == 0);
      directory.write(
          "job.yaml",
          "inputs: {t: " + name +
              "}\nsteps: [{plugin: segmented_reduce, compute: {s: sum(value)}}]\noutputs: {result: out.csv}");
      const int process = directory.start(directory.run_command());
      wait_until_planned(directory);
      if (change == "rename") fs::rename(directory / ("new." + name), directory / name);
      if (change == "overwrite") directory.write(name, directory.read("new." + name));
      if (change == "truncate") fs::resize_file(directory / name, 4096);
      const int fifo = open((directory / "out.csv").c_str(), O_RDONLY | O_NONBLOCK);
      const Outcome outcome = directory.wait(process);
      std::array<char, 64> result{};
      CHECK(read(fifo, result.data(), result.size() - 1) >= 0);
      close(fifo);
      // While a GPU starts, the run may already have decoded all of the old version.
      if (outcome.status == 0 || (change == "rename" && name != "t.parquet")) {
        CHECK_EQ(std::string(result.data()), "s\n600000\n");
      } else {
        CHECK_REFUSED(outcome, 1, name + ": the file changed");
        CHECK_EQ(directory.json("job.report.json")["status"], "failed");
      }
    }
  }
}

TEST_CASE("no output takes the descriptor of a closed standard stream") {
  const Folder directory;
  directory.write("t.csv", "x\n1\n").write("job.yaml", copy_job);
  REQUIRE_RUNS(directory.wait(directory.start(directory.run_command({"--verbose"}), [] { close(STDERR_FILENO); })));
  CHECK_EQ(directory.read("a.csv") + directory.read("b.csv"), "x\n1\nx\n1\n");
  directory.write("job.yaml", "inputs: {t: t.csv}\noutputs: {t: '-'}");
  CHECK_REFUSED(directory.wait(directory.start(directory.run_command(), [] { close(STDOUT_FILENO); })), 1,
                "standard output");
}

TEST_CASE("a run publishes nothing while another holds the directory") {
  const Folder directory;
  directory.write("t.csv", "x\n1\n").write("job.yaml", copy_job);
  auto other_run = std::make_optional<io::DirectoryLock>(std::vector{directory / "."});
  const int process = directory.start(directory.run_command());
  wait_until_planned(directory);
  std::this_thread::sleep_for(300ms);
  for (const char* name : {"a.csv", "b.csv", "job.report.json"}) CHECK_FALSE(fs::exists(directory / name));
  other_run.reset();
  REQUIRE_RUNS(directory.wait(process));
  CHECK_EQ(joined(directory.names()), "a.csv, b.csv, job.report.json, job.yaml, t.csv");
}

TEST_CASE("a failed rename restores the outputs before it") {
  const Folder directory;
  directory.write("replaced", "old");
  {
    io::PendingFile replaced(directory / "replaced"), created(directory / "created"),
        blocked(directory / "blocked");
    fs::create_directory(directory / "blocked");
    CHECK_FAILS(io::PendingFile::publish(std::array{&replaced, &created, &blocked}), "blocked");
  }
  CHECK_EQ(directory.read("replaced"), "old");
  CHECK_EQ(joined(directory.names()), "blocked, replaced");
}

TEST_CASE("a report to a standard stream is appended to its file") {
  const Folder directory;
  directory.write("t.csv", "x\n1\n").write("job.yaml", copy_job);
  for (const char* target : {"/dev/stdout", "/dev/fd/1", "log"}) {
    directory.write("log", "earlier\n");
    const auto append_to_log = [] {
      close(STDOUT_FILENO);
      open("log", O_WRONLY | O_APPEND);
    };
    REQUIRE_RUNS(directory.wait(directory.start(directory.run_command({"--report", target}), append_to_log)));
    CHECK(directory.read("log").starts_with("earlier\n{"));
  }
  REQUIRE_RUNS(directory.run(copy_job, {"--report", "/dev/null"}));
}

TEST_CASE("a run that cannot read its input replaces the earlier report, and no other file") {
  const Folder directory;
  REQUIRE_RUNS(directory.write("t.csv", "x\n1\n").run(copy_job));
  CHECK_REFUSED(directory.write("t.csv", "x,y\n1,2\n3,4\n5\n").run(copy_job), 2, "line 4");
  CHECK_EQ(directory.json("job.report.json")["status"], "failed");
  CHECK_REFUSED(directory.run(copy_job, {"--report", "a.csv"}), 2, "line 4");
  CHECK_EQ(directory.read("a.csv"), "x\n1\n");
}

TEST_CASE("control characters in column names do not reach the terminal") {
  const Folder directory;
  directory.write("t.csv", "a\x1B[2J\u009B\a\n1\n");
  CHECK_REFUSED(
      directory.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: missing_column}]\noutputs: {result: '-'}"), 2,
      R"(a\x1b[2J\u009b\x07)");
}

TEST_CASE("an unclosed quote does not swallow the rest of a job") {
  for (const char* name : {"\"daily\\\"", "'it''s"})
    CHECK_REFUSED(
        Folder().run(text("inputs: {t: {values: 1}}\noutputs: {t: out.csv}\nname: ", name, "\nsteps: []\n")), 2,
        "job.yaml:3:7: this quote is not closed");
}

}  // namespace
}  // namespace warpline::testing
