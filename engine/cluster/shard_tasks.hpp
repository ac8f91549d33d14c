// The two kinds of task in a sharded job. Each is an ordinary run, with a report, that does only some of the plan.
#pragma once

#include "runtime/run.hpp"

namespace warpline::cluster {

// `key` is the ShardStore's at submission. Both throw if it no longer holds.
void run_shard(runtime::RunOptions options, int64_t wanted_shards, const std::string& key, int64_t shard);
void run_merge(runtime::RunOptions options, int64_t wanted_shards, const std::string& key);

}  // namespace warpline::cluster
