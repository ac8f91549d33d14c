// From a checked job to Slurm's queue, and from there back to a run.
#pragma once

#include "cluster/batch.hpp"
#include "cluster/sweep.hpp"

namespace warpline::cluster {

struct Request {
  runtime::RunOptions run;
  Sweep sweep;
  std::optional<int64_t> shards;
  SbatchOptions sbatch;
  bool is_dry_run = false;
  bool waits = false;
};

// Gives `print` each Slurm job's number or, in a dry run, its script. Returns the exit status.
int submit(const Request& request, Submission submission, const std::function<void(std::string_view)>& print);

// What a batch script's `warpline task ROLE INDEX` does.
void run_task(Request request, const Submission& submission, const std::string& role, int64_t index);

}  // namespace warpline::cluster
