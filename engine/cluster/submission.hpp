// A job as it was when submitted. It travels inside the batch script, of which Slurm keeps a copy, so later edits
// to the job file and new files under its globs do not reach a task that waits in the queue.
#pragma once

#include <istream>

#include "job/job.hpp"

namespace warpline::cluster {

struct Submission {
  std::filesystem::path folder;        // the working folder
  std::vector<std::string> arguments;  // of `warpline submit`
  job::Snapshot snapshot{};
  std::string shards_key{};

  std::string to_json() const;
  // Throws a UsageError if it is damaged, or from another version.
  static Submission from_json(std::istream& in);
};

}  // namespace warpline::cluster
