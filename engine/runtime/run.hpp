// A whole run, from the job file to its outputs and report.
#pragma once

#include "job/parameters.hpp"
#include "plan/plan.hpp"
#include "runtime/device_choice.hpp"

namespace warpline::runtime {

class Stages;

struct RunOptions : plan::PlanOptions {
  std::filesystem::path job;
  std::vector<job::Setting> settings;
  job::Snapshot snapshot;
  DeviceRequest device;
  std::optional<int> threads;
  std::optional<int64_t> memory_limit;
  bool quiet = false;
  // For a task that does only some of a job: changes the plan before anything runs, and stands in for execute().
  std::function<void(const job::Job&, plan::JobPlan&)> adapt;
  std::function<void(Stages&)> execute;
  // Called after the report is written, to end the process without freeing gigabytes one by one.
  std::function<void()> leave_early;
};

// Throws a UsageError if nothing ran. After any other error there is a report.
void run(const RunOptions& options);

}  // namespace warpline::runtime
