#include "cluster/batch.hpp"

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cluster/slurm.hpp"

namespace warpline::cluster {
namespace {

constexpr size_t longest_name = 100;

bool is_plain(char c) { return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '.' || c == '_' || c == '-'; }

// #SBATCH lines have quoting rules of their own, and file names there expand %, so a name keeps clear of both.
std::string plain_name(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  return name.substr(name.size() - std::min(name.size(), longest_name));
}

std::string shell_word(const std::string& word) {
  const auto needs_no_quotes = [](char c) {
    return is_plain(c) || std::string_view("/=:,%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, needs_no_quotes)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

SbatchOptions::SbatchOptions(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    if (word.starts_with("--array=%")) {
      throttle_ = word.substr(name.size() + 1);
      continue;
    }
    if (name == "--array" || name == "-a")
      throw UsageError("--each and --shards set sbatch's --array; --array=%N limits how many tasks run at once");
    if (name == "--wait" || name == "-W") throw UsageError("put --wait before the --");
    if (name == "--wrap" || name == "--test-only")
      throw UsageError("sbatch's ", name, " would not run the job; --dry-run shows its script");
    // A GPU is one of the generic resources, and a second --gres replaces the first.
    asks_for_gpus_ |= name == "--gres" || name == "-G" || name.starts_with("--gpus");
    words_.push_back(word);
  }
}

std::vector<std::string> Batch::options(const SbatchOptions& user) const {
  std::vector<std::string> words = user.words();
  if (!tasks.empty()) words.push_back("--array=" + array_ranges(tasks) + user.throttle());
  if (!after.empty()) words.insert(words.end(), {"--dependency=afterok:" + after, "--kill-on-invalid-dep=yes"});
  return words;
}

std::string Batch::script(const runtime::RunOptions& run, const SbatchOptions& user,
                          const Submission& submission) const {
  std::string lines = "#!/bin/sh\n# Submitted with: sbatch";
  for (const std::string& word : options(user)) lines += " " + printable(shell_word(word), SIZE_MAX);
  lines += "\n";

  const auto ask = [&](const auto&... option) { lines += text("#SBATCH --", option..., "\n"); };
  ask("job-name=", plain_name(name));
  ask("output=", plain_name(name), tasks.empty() ? "-%j.log" : "-%A_%a.log");
  ask("open-mode=append");  // a requeue keeps the earlier attempt's log
  ask("requeue");
  ask("nodes=1");
  ask("ntasks=1");
  if (run.threads) ask("cpus-per-task=", *run.threads);
  if (run.device.kind != runtime::DeviceRequest::Kind::cpu && !user.asks_for_gpus())
    ask("gres=gpu:", int64_t{run.device.number} + 1);

  // With exec, Slurm's signals reach Warpline and not a shell. The shell expands nothing in a quoted here-document,
  // and no line of JSON can end it.
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return lines + text("exec ", shell_word(program), " task ", role,
                      tasks.empty() ? "" : R"( "$SLURM_ARRAY_TASK_ID")", " <<'END_OF_JOB'\n", submission.to_json(),
                      "\nEND_OF_JOB\n");
}

}  // namespace warpline::cluster
