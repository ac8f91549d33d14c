// Top-k by sampled threshold: discards most rows of a sort with a limit before sorting.
#pragma once

#include "warpline/context.hpp"

namespace warpline::kernels {

// Returns whether sorting the dictionary of `key` would take longer than a few passes over its rows.
bool has_large_unsorted_dictionary(const Column& key);

// Marks a superset of the first `limit` rows in key order and of all rows that tie with them. `limit` must be
// between 1 and a quarter of the row count.
Bitmap mark_top_k_candidates(const Context& context, const Table& keys, const std::vector<int32_t>& descending,
                             int64_t limit);

}  // namespace warpline::kernels
