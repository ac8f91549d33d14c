#include "cluster/slurm.hpp"

#include <spdlog/spdlog.h>

#include <csignal>
#include <map>
#include <sstream>
#include <thread>

#include "base/errors.hpp"
#include "cluster/process.hpp"
#include "warpline/names.hpp"

namespace warpline::cluster {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

// Polls slow down to spare the controller, but stay well within the five minutes that it remembers an ended job.
constexpr std::chrono::milliseconds first_pause = 250ms, longest_pause = 15s;
constexpr int most_failed_polls = 40;
constexpr int signalled = 128;

constexpr std::array stopped_states = {"CANCELLED", "DEADLINE", "PREEMPTED", "TIMEOUT"};
constexpr std::array failed_states = {"BOOT_FAIL", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"};

struct Task {
  std::string state;
  int exit_code = 0;

  bool is_in(const auto& states) const { return std::ranges::count(states, state) > 0; }
  bool has_ended() const { return state == "COMPLETED" || is_in(stopped_states) || is_in(failed_states); }
  int status() const {
    if (state == "COMPLETED") return 0;
    return is_in(stopped_states) ? signalled + SIGTERM : std::max(exit_code, 1);
  }
};

using Tasks = std::map<std::string, Task>;

// squeue prints either "CODE:SIGNAL" or the status as wait() gives it.
int exit_code_in(const std::string& field) {
  const int number = std::stoi(field);
  return field.find(':') != std::string::npos ? number : (number >> 8) & 0xFF;
}

Tasks read_tasks(const SlurmJob& job, const std::string& listing) {
  Tasks tasks;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string index, state, exit_code;
    if (fields >> index >> state >> exit_code)
      tasks[index == "N/A" ? job.id : job.id + "_" + index] = {state, exit_code_in(exit_code)};
  }
  return tasks;
}

Words aimed_at(const SlurmJob& job, Words command) {
  if (!job.cluster.empty()) command.push_back("--clusters=" + job.cluster);
  return command;
}

// The tasks that Slurm still remembers. A controller that is restarting gets time to come back.
Tasks poll(const SlurmJob& job) {
  const Words command = aimed_at(job, {"squeue", "--noheader", "--array", "--all", "--states=all",
                                       "--jobs=" + job.id, "--Format=ArrayTaskID:40,State:40,exit_code:20"});
  for (int failures = 1;; ++failures) {
    // The user's defaults for squeue could filter the job out.
    const Finished listing = run_program(command, {}, "SQUEUE_");
    if (listing.succeeded) return read_tasks(job, listing.out);
    if (listing.err.find("Invalid job id") != std::string::npos) return {};
    if (failures == most_failed_polls) throw Error("cannot follow job ", job.id, ": ", trimmed(listing.err));
    spdlog::warn("{}", trimmed(listing.err));
    std::this_thread::sleep_for(longest_pause);
  }
}

Tasks await_end(const SlurmJob& job) {
  Tasks known;
  for (auto pause = first_pause;; pause = std::min(pause * 5 / 4, longest_pause)) {
    Tasks tasks = poll(job);
    if (tasks.empty() && known.empty()) return {{job.id, {"PENDING"}}};
    const auto has_ended = [](const auto& entry) { return entry.second.has_ended(); };
    const bool is_over = std::ranges::all_of(tasks, has_ended);
    tasks.merge(known);
    known = std::move(tasks);
    if (is_over) return known;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

SlurmJob sbatch(const Words& options, const std::string& script) {
  Words command{"sbatch", "--parsable"};
  command.insert(command.end(), options.begin(), options.end());
  const Finished submitted = run_program(command, script);
  if (!submitted.succeeded) throw UsageError("sbatch refused the job:\n", trimmed(submitted.err));
  if (!submitted.err.empty()) spdlog::warn("{}", trimmed(submitted.err));

  // The last line is ID or ID;CLUSTER. A site's wrapper may print more above it.
  std::string answer(trimmed(submitted.out));
  answer.erase(0, answer.rfind('\n') + 1);
  const size_t semicolon = answer.find(';');
  SlurmJob job{answer.substr(0, semicolon), semicolon == std::string::npos ? "" : answer.substr(semicolon + 1)};
  if (job.id.empty() || job.id.find_first_not_of("0123456789") != std::string::npos)
    throw Error("sbatch gave no job number, but '", answer, "'");
  return job;
}

void scancel(const SlurmJob& job) {
  const Finished cancelled = run_program(aimed_at(job, {"scancel", job.id}), {}, "SCANCEL_");
  if (!cancelled.succeeded) spdlog::warn("cannot cancel job {}: {}", job.id, trimmed(cancelled.err));
}

int wait_for(const SlurmJob& job) {
  const Tasks tasks = await_end(job);

  int outcome = 0;
  for (const auto& [id, task] : tasks) {
    if (task.status() == 0) continue;
    if (task.has_ended()) {
      spdlog::error("job {} ended as {}; see its log", id, task.state);
    } else {
      spdlog::warn("job {} left the queue unseen, perhaps cancelled; its report, if any, says how it ended", id);
    }
    if (outcome == 0 || (outcome > signalled && task.status() < signalled)) outcome = task.status();
  }
  return outcome;
}

std::string array_ranges(const std::vector<int64_t>& tasks) {
  Words ranges;
  for (size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) ++last;
    ranges.push_back(first == last ? text(tasks[first]) : text(tasks[first], "-", tasks[last]));
  }
  return joined(ranges, ",");
}

}  // namespace warpline::cluster
