// Key factorization: assigns dense indices to keys of low cardinality and wide range, without sorting every row.
#pragma once

#include "kernels/sort/packed_keys.cuh"

namespace warpline::kernels {

struct FactorizedKeys {
  Column distinct_keys;  // packed, ascending
  Column slots;          // int32: the index of each row's key in `distinct_keys`
};

// Returns nullopt if there are more than `max_distinct_keys`, or so many that a sort would be as fast.
std::optional<FactorizedKeys> factorize_keys(const Context& context, const Table& keys,
                                             const PackedKeyLayout& layout, int64_t max_distinct_keys);

}  // namespace warpline::kernels
