// Slurm, through its commands: sbatch to submit a script, and squeue to follow it.
#pragma once

#include <string>
#include <vector>

namespace warpline::cluster {

struct SlurmJob {
  std::string id;
  std::string cluster{};  // where there are several
};

// Throws a UsageError with sbatch's own words if it refuses.
SlurmJob sbatch(const std::vector<std::string>& options, const std::string& script);
// Warns if it cannot.
void scancel(const SlurmJob& job);

// Returns when the job, or every task of an array, has ended: with 0 if all went well, and otherwise with the exit
// status of the first that failed or, if none did, of the first that was stopped.
int wait_for(const SlurmJob& job);

// "0-2,5" for ascending task numbers.
std::string array_ranges(const std::vector<int64_t>& tasks);

}  // namespace warpline::cluster
