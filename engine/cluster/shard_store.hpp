// The folder where shards leave their results for the merge.
//
//   OUTPUT.shards/manifest.json         what the latest submission's results depend on
//                 shard-N.report.json
//                 KEY/N.table-T.arrow   KEY is a hash of the manifest, so results of two jobs never mix
//                 KEY/N.steps.json      what the shard's steps counted
//
// Each file appears whole or not at all, and a shard is finished when all of its files exist.
#pragma once

#include "cluster/cut.hpp"
#include "cluster/json.hpp"

namespace warpline::cluster {

class ShardStore {
 public:
  // Writes nothing.
  ShardStore(const job::Job& job, const plan::JobPlan& plan, const Cut& cut);

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& key() const { return key_; }
  std::filesystem::path table_file(int64_t shard, size_t table) const;
  std::filesystem::path steps_file(int64_t shard) const;
  std::filesystem::path report_file(int64_t shard) const;

  std::vector<int64_t> unfinished() const;
  // Throws if an input has changed since this object was made.
  void require_same_inputs(const plan::JobPlan& plan) const;

  // How the job differs from the one that was last submitted here, or nothing.
  std::string change() const;
  // Removes another job's results, and records this job as the latest.
  void claim() const;

 private:
  std::filesystem::path manifest_file() const { return folder_ / "manifest.json"; }

  std::filesystem::path folder_;
  int64_t shards_;
  std::set<size_t> saved_;
  Json manifest_;
  std::string key_;
};

}  // namespace warpline::cluster
