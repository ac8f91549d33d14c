// Whatever goes wrong, earlier outputs stay whole and the status tells.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "runtime/execute.hpp"
#include "support/command.hpp"

namespace warpline::testing {
namespace {

using namespace std::chrono_literals;

std::string plugin_folder(const std::string& name) { return plan::install_prefix() / "tests" / name; }

std::string faulty_job(const std::string& fault) {
  return text("plugin_path: ", plugin_folder("faulty"),
              "\ninputs: {t: {values: [1]}, u: {values: [2]}}\nsteps: [{plugin: faulty, name: culprit, fault: ",
              fault, "}]\noutputs: {u: first.csv, result: out.csv}\n");
}

std::string large_job(int64_t rows, const std::string& output = "out.csv") {
  return text("steps: [{plugin: generate, rows: ", rows, ", columns: {x: {sequence: 0}}}]\noutputs: {result: '",
              output, "'}\n");
}

void check_untouched(const Folder& folder, const std::string& status) {
  CHECK_EQ(folder.read("out.csv"), "old");
  CHECK_EQ(joined(folder.names()), "job.report.json, job.yaml, out.csv");
  CHECK_EQ(folder.json("job.report.json")["status"], status);
}

int start_hanging(const Folder& folder) {
  const int process = folder.write("job.yaml", faulty_job("hangs")).start(folder.run_command());
  for (int waited = 0; folder.read(".err").find("hanging") == std::string::npos && waited < 3000; ++waited)
    std::this_thread::sleep_for(10ms);
  return process;
}

TEST_CASE("a plugin's exception, crash or broken promise is reported under its step") {
  for (const auto& [fault, words] : std::map<std::string, std::string>{
           {"throws", ": as asked"},
           {"throws_int", ": the plugin threw something"},
           {"crashes", " crashed: Segmentation fault"},
           {"wrong_type", ": the plugin's column 'n' is float64, but its plan says int64"},
           {"wrong_name", ": the plugin's column 'm' stands where"},
           {"short_buffer", ": the plugin's column 'n' has buffers too short"},
           {"unread_column", ": the plugin used a column that its plan did not read"}}) {
    const Folder folder;
    CHECK_REFUSED(folder.write("out.csv", "old").run(faulty_job(fault)), 1, "step 'culprit'" + words);
    check_untouched(folder, "failed");
  }
}

TEST_CASE("plugins that cannot be used are named, and none loads unasked") {
  const Folder folder;
  const std::string job = large_job(1);
  CHECK_REFUSED(folder.run(job, {"--plugin-path", plugin_folder("other_abi")}), 2,
                "other_abi.so is built for plugin ABI version 2");
  folder.write("notes.so", "no library");
  CHECK_REFUSED(folder.run(job, {"--plugin-path", "."}), 2, "notes.so is not a plugin");
  std::filesystem::create_directory(folder / "copy");
  std::filesystem::copy(plan::install_prefix() / "lib/warpline/sort.so", folder / "copy/mine.so");
  CHECK_REFUSED(folder.run(job, {"--plugin-path", "copy"}), 2, "sort.so and copy/mine.so");
  CHECK_FALSE(std::filesystem::exists(folder / "out.csv"));
  REQUIRE_RUNS(folder.run(job));
}

TEST_CASE("no library is loaded from the working folder") {
  const Folder folder;
  REQUIRE_RUNS(folder.write("libc.so.6", "someone else's").run(large_job(1)));
}

TEST_CASE("a signal stops a run, which tidies up and reports") {
  for (const int signal : {SIGINT, SIGTERM}) {
    const Folder folder;
    const int process = start_hanging(folder.write("out.csv", "old"));
    kill(process, signal);
    CHECK_EQ(folder.wait(process).status, 128 + signal);
    check_untouched(folder, "stopped");
  }
}

TEST_CASE("the next run clears what a kill left, but spares a live run's files") {
  const Folder folder;
  const auto temporaries = [&] {
    return std::ranges::count_if(folder.names(),
                                 [](const std::string& name) { return name.starts_with(".out.csv."); });
  };
  const int process = start_hanging(folder);
  REQUIRE_RUNS(folder.run(large_job(1)));
  CHECK_EQ(temporaries(), 1);
  kill(process, SIGKILL);
  folder.wait(process);
  REQUIRE_RUNS(folder.run(large_job(1)));
  CHECK_EQ(temporaries(), 0);
}

TEST_CASE("after a kill at any moment an output is wholly old or wholly new") {
  const Folder folder;
  const auto start = std::chrono::steady_clock::now();
  REQUIRE_RUNS(folder.run(large_job(300'000)));
  const auto whole_run = std::chrono::steady_clock::now() - start;
  const std::string complete = folder.read("out.csv");
  constexpr int moments = 12;
  for (int moment = 1; moment <= moments; ++moment) {
    const int process = folder.write("out.csv", "old").start(folder.run_command());
    std::this_thread::sleep_for(whole_run * moment / moments);
    kill(process, SIGKILL);
    folder.wait(process);
    CHECK((folder.read("out.csv") == "old" || folder.read("out.csv") == complete));
  }
}

TEST_CASE("a full disk, an unwritable folder and a closed pipe fail the run") {
  const Folder folder;
  folder.write("out.csv", "old").write("job.yaml", large_job(100'000));
  const rlimit little{50'000, 50'000};
  CHECK_REFUSED(folder.wait(folder.start(folder.run_command(), [&] { setrlimit(RLIMIT_FSIZE, &little); })), 1,
                "out.csv: cannot write");
  check_untouched(folder, "failed");

  CHECK_REFUSED(folder.run(large_job(1, "/proc/version.csv")), 1, "cannot write /proc/version.csv");

  folder.write("job.yaml", "inputs: {t: {values: [1]}}\noutputs: {t: out.csv, result: '-'}\n");
  const auto close_pipe = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) == 0) close(ends[0]), dup2(ends[1], STDOUT_FILENO);
  };
  CHECK_REFUSED(folder.wait(folder.start(folder.run_command(), close_pipe)), 1, "standard output");
  check_untouched(folder, "failed");
}

// The tests' device, but for one allocation that it refuses.
class FailingDevice : public runtime::Device {
 public:
  explicit FailingDevice(int successes) : real_(*workbench().workspace.device), successes_(successes) {
    std::tie(number, stream, usable_bytes) = std::tuple(real_.number, real_.stream, real_.usable_bytes);
  }

  void* acquire(int64_t bytes) override { return successes_-- == 0 ? nullptr : real_.acquire(bytes); }
  void release(void* data, int64_t bytes) noexcept override { real_.release(data, bytes); }
  void copy_in(void* to, const void* from, int64_t bytes) override { real_.copy_in(to, from, bytes); }
  void copy_out(void* to, const void* from, int64_t bytes) override { real_.copy_out(to, from, bytes); }
  void fill(void* to, int byte, int64_t bytes) override { real_.fill(to, byte, bytes); }
  double timed(const std::function<void()>& work) override { return real_.timed(work); }

 private:
  Device& real_;
  int successes_;
};

TEST_CASE("the pool may run dry at each allocation in turn") {
  const Folder folder;
  folder.write("out.csv", "old")
      .write("t.jsonl", "{\"k\": \"b\", \"x\": [1, 2]}\n{\"k\": \"a\", \"x\": null}\n{\"k\": \"b\", \"x\": [3]}\n")
      .write("job.yaml", R"yaml(
inputs: {t: t.jsonl}
steps:
  - {plugin: segmented_scan, compute: {s: "sum(x[x > 0])"}}
  - {plugin: join, lookup: t, keys: k, how: outer}
  - {plugin: sort, by: k}
  - {plugin: unnest, columns: s}
  - {plugin: segmented_reduce, by: k, compute: {m: median(s)}}
outputs: {result: out.csv}
)yaml");
  job::Job job(folder / "job.yaml", {});
  const plan::JobPlan plan(job, {});
  int successes = 0;
  for (;; ++successes) {
    runtime::Workspace workspace(std::make_unique<FailingDevice>(successes), std::nullopt, 2);
    const std::string error = error_of([&] {
      runtime::Journal journal;
      runtime::Progress progress(false);
      runtime::Stages stages(plan, workspace, journal, progress);
      runtime::execute(stages);
      stages.publish_outputs({});
    });
    CHECK_EQ(workspace.pool.usage().held, 0);
    if (error.empty()) break;
    REQUIRE_MESSAGE(error.find("': out of memory: it wants") != std::string::npos, error);
    CHECK_EQ(joined(folder.names()), "job.yaml, out.csv, t.jsonl");
    CHECK_EQ(folder.read("out.csv"), "old");
  }
  CHECK_GT(successes, 50);
  CHECK_EQ(folder.read("out.csv"), "k,m\nb,3.0\n");
}

}  // namespace
}  // namespace warpline::testing
