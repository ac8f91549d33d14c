// `warpline submit`, and `warpline task`, which its batch scripts call. Both read the same command line.
#include "cluster/submit.hpp"

#include <charconv>
#include <iostream>

#include "base/errors.hpp"
#include "cli/command.hpp"

namespace warpline::cli {
namespace {

po::options_description submit_options() {
  po::options_description options = run_options();
  options.add_options()("shards", po::value<int64_t>()->value_name("N"),
                        "runs the job's front as N tasks, then merges");
  options.add_options()("each", po::value<Words>()->value_name("NAME=A,B,C"),
                        "runs once for each value; repeatable, for a grid");
  options.add_options()("wait", "waits for the job, and exits with its outcome");
  options.add_options()("dry-run", "prints the batch scripts, and writes and submits nothing");
  return options;
}

// Nothing if it has printed the help instead.
std::optional<cluster::Request> read_request(const Words& own_words, const Words& sbatch_words = {}) {
  const auto values = parse(own_words, "submit JOB [OPTIONS] [-- SBATCH_OPTIONS]", submit_options(), {{"job"}});
  if (!values) return std::nullopt;
  cluster::Request request{read_run_options(*values),
                           cluster::Sweep(values->contains("each") ? (*values)["each"].as<Words>() : Words()),
                           std::nullopt,
                           cluster::SbatchOptions(sbatch_words),
                           values->contains("dry-run"),
                           values->contains("wait")};
  if (values->contains("shards")) {
    const auto shards = (*values)["shards"].as<int64_t>();
    if (shards < 1 || shards > cluster::most_tasks) throw UsageError("--shards takes 1 to ", cluster::most_tasks);
    if (!request.sweep.is_empty())
      throw UsageError("--shards and --each cannot be combined; submit each value apart");
    request.shards = shards;
  }
  return request;
}

}  // namespace

int submit_command(const Words& words) {
  const auto dashes = std::ranges::find(words, "--");
  Words own_words(words.begin(), dashes);
  const auto request = read_request(own_words, {dashes + (dashes != words.end() ? 1 : 0), words.end()});
  if (!request) return 0;
  std::erase_if(own_words, [](const std::string& word) { return word == "--dry-run" || word == "--wait"; });
  // A cluster may not pass the environment on to its jobs.
  for (const auto& folder : plan::folders_from_environment())
    own_words.push_back("--plugin-path=" + folder.string());
  return cluster::submit(*request, {std::filesystem::current_path(), own_words}, print);
}

int task_command(const Words& words) {
  const auto values = parse(words, "task run|shard|merge [INDEX] < SUBMISSION", po::options_description(),
                            {{"role"}, {"index", false}});
  if (!values) return 0;
  const std::string number = values->contains("index") ? (*values)["index"].as<std::string>() : "0";
  int64_t index = 0;
  const auto [rest, error] = std::from_chars(number.data(), number.data() + number.size(), index);
  if (error != std::errc() || *rest != '\0') throw UsageError("a task's index is a number, not '", number, "'");
  const auto submission = cluster::Submission::from_json(std::cin);
  if (const auto request = read_request(submission.arguments))
    cluster::run_task(*request, submission, (*values)["role"].as<std::string>(), index);
  return 0;
}

}  // namespace warpline::cli
