// A batch script and the options that sbatch gets with it.
//
// Warpline's defaults are #SBATCH lines, which the user's options override. What the job cannot work without comes
// last on the command line, which nothing overrides.
#pragma once

#include "cluster/submission.hpp"
#include "runtime/run.hpp"

namespace warpline::cluster {

// What the user wrote after `--`.
class SbatchOptions {
 public:
  // Throws a UsageError for an option that would undo Warpline's own.
  explicit SbatchOptions(const std::vector<std::string>& words = {});

  const std::vector<std::string>& words() const { return words_; }
  const std::string& throttle() const { return throttle_; }  // "%4", from --array=%4
  bool asks_for_gpus() const { return asks_for_gpus_; }

 private:
  std::vector<std::string> words_;
  std::string throttle_;
  bool asks_for_gpus_ = false;
};

struct Batch {
  std::string name;
  std::string role;              // for `warpline task`
  std::vector<int64_t> tasks{};  // of an array
  std::string after{};           // the job that must succeed first

  std::vector<std::string> options(const SbatchOptions& user) const;
  std::string script(const runtime::RunOptions& run, const SbatchOptions& user, const Submission& submission) const;
};

}  // namespace warpline::cluster
