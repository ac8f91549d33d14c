// Where a job divides into the front that shards share out and the rest, which one task finishes.
#pragma once

#include "runtime/stream.hpp"

namespace warpline::cluster {

class Cut {
 public:
  // Takes the costliest front. Throws a UsageError, naming the step, if the job has none.
  Cut(const plan::JobPlan& plan, int64_t wanted_shards, std::optional<int64_t> memory_limit);

  // The rows of one shard.
  runtime::Portion portion(const plan::JobPlan& plan, int64_t shard) const;

  plan::Chain chain{};
  plan::Chain front{};          // the steps of `chain` that shards run
  std::set<size_t> saved;       // the tables that each shard leaves for the merge
  int64_t shards = 1;           // no more than an input has pieces
  int64_t parts_per_shard = 1;  // of a source
};

}  // namespace warpline::cluster
