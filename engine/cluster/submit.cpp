#include "cluster/submit.hpp"

#include <spdlog/spdlog.h>

#include <numeric>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cluster/shard_store.hpp"
#include "cluster/shard_tasks.hpp"
#include "cluster/slurm.hpp"

namespace warpline::cluster {
namespace {

std::vector<Batch> plan_runs(const Request& request, Submission& submission) {
  submission.snapshot = request.sweep.check(request.run);
  if (request.sweep.is_empty())
    return {{job::Job(request.run.job, request.run.settings, submission.snapshot).name, "run"}};
  std::vector<int64_t> runs(static_cast<size_t>(request.sweep.runs()));
  std::iota(runs.begin(), runs.end(), 0);
  return {{request.run.job.stem(), "run", runs}};
}

void explain(const plan::JobPlan& plan, const Cut& cut, int64_t wanted_shards) {
  const std::string first = printable(plan.tables[cut.front.first_table].name);
  if (cut.shards < wanted_shards)
    spdlog::warn("'{}' has too few files or row groups for {} shards, so there will be {}", first, wanted_shards,
                 cut.shards);
  spdlog::info("shards run from '{}' to '{}'; the merge does the rest", first,
               printable(plan.tables[plan.last_table(cut.front)].name));
  if (cut.front.steps.size() < cut.chain.steps.size()) {
    spdlog::info("step '{}' waits for the merge, because it numbers rows",
                 printable(plan.steps[cut.chain.steps[cut.front.steps.size()]]->name));
  }
}

std::vector<Batch> plan_shards(const Request& request, int64_t wanted_shards, Submission& submission) {
  job::Job job(request.run.job, request.run.settings);
  const plan::JobPlan plan(job, request.run);
  const Cut cut(plan, wanted_shards, request.run.memory_limit);
  const ShardStore store(job, plan, cut);
  submission.snapshot = job.snapshot;
  submission.shards_key = store.key();
  explain(plan, cut, wanted_shards);

  const std::vector<int64_t> unfinished = store.unfinished();
  const int64_t finished = cut.shards - std::ssize(unfinished);
  if (finished > 0) {
    spdlog::info("{} of {} shards are finished in {}; {}", finished, cut.shards, store.folder().string(),
                 unfinished.empty() ? "only merging" : "redoing " + array_ranges(unfinished));
  } else if (const std::string change = store.change(); !change.empty()) {
    spdlog::warn("redoing all {} shards, because {}", cut.shards, change);
  }
  if (!request.is_dry_run) store.claim();

  const Batch merge{job.name + "-merge", "merge"};
  return unfinished.empty() ? std::vector{merge} : std::vector{{job.name + "-shard", "shard", unfinished}, merge};
}

// Each batch waits for the one before it.
std::vector<SlurmJob> enqueue(const Request& request, const Submission& submission, std::vector<Batch> batches) {
  std::vector<SlurmJob> jobs;
  for (Batch& batch : batches) {
    if (!jobs.empty()) batch.after = jobs.back().id;
    try {
      jobs.push_back(sbatch(batch.options(request.sbatch), batch.script(request.run, request.sbatch, submission)));
    } catch (const UsageError& error) {
      for (const SlurmJob& job : jobs) scancel(job);  // shards that nothing would merge
      const auto says = [&](const char* words) {
        return std::string_view(error.what()).find(words) != std::string::npos;
      };
      throw UsageError(error.what(), says("gres")    ? "\nTo ask for no GPU, add --device cpu"
                                     : says("array") ? "\n`scontrol show config` gives the cluster's MaxArraySize"
                                                     : "");
    }
    spdlog::info("submitted '{}' as job {}{}", printable(batch.name), jobs.back().id,
                 batch.tasks.empty() ? "" : ", tasks " + array_ranges(batch.tasks));
  }
  return jobs;
}

}  // namespace

int submit(const Request& request, Submission submission, const std::function<void(std::string_view)>& print) {
  std::vector<Batch> batches =
      request.shards ? plan_shards(request, *request.shards, submission) : plan_runs(request, submission);
  if (request.is_dry_run) {
    if (batches.size() > 1) batches.back().after = "SHARDS_JOB_ID";
    for (const Batch& batch : batches) print(batch.script(request.run, request.sbatch, submission));
    return 0;
  }
  const std::vector<SlurmJob> jobs = enqueue(request, submission, std::move(batches));
  for (const SlurmJob& job : jobs) print(job.id + "\n");
  if (!request.waits) return 0;
  // A merge proves its shards by succeeding. If they did not, Slurm cancels it, and their status tells more.
  const int first = wait_for(jobs.front());
  const int last = jobs.size() > 1 ? wait_for(jobs.back()) : first;
  if (last == 0) spdlog::info("job {} is done", jobs.back().id);
  return last != 0 && first != 0 ? first : last;
}

void run_task(Request request, const Submission& submission, const std::string& role, int64_t index) {
  std::filesystem::current_path(submission.folder);
  request.run.snapshot = submission.snapshot;
  if (role == "run") return runtime::run(request.sweep.options_of(index, request.run));
  if (role == "shard" && request.shards)
    return run_shard(request.run, *request.shards, submission.shards_key, index);
  if (role == "merge" && request.shards) return run_merge(request.run, *request.shards, submission.shards_key);
  throw UsageError("the job has no task '", role, "'");
}

}  // namespace warpline::cluster
