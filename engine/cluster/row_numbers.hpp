// A shard knows how many rows come before its own only where they enter the chain. What an earlier step dropped or
// added in other shards is unknown, so no later step in a shard may put row numbers into its result.
#pragma once

#include "runtime/stages.hpp"

namespace warpline::cluster {

inline bool knows_first_row(size_t place_in_chain) { return place_in_chain == 0; }

// A step shows this by being given a `row` parameter.
inline bool numbers_rows(const plan::Step& step) { return static_cast<bool>(step.place.find("row")); }

// For plugins that number rows without showing it: runs the step on a few rows as if from two different places, and
// throws if the results differ.
void require_no_row_numbers(runtime::Stages& stages, size_t step, std::vector<Table> tables);

}  // namespace warpline::cluster
