// CUB baselines for the steps. Each call performs the whole operation, with temporary storage from the memory pool.
#pragma once

#include "warpline/context.hpp"

namespace warpline::bench::baselines {

// On lists of int32. CCCL 3.2 has no DeviceSegmentedScan, so a block for each list runs BlockScan.
void scan_per_segment(const Context& context, const Column& lists);
void scan_by_key(const Context& context, const Column& lists);
// Min and max together, on lists of float32.
void reduce_per_segment(const Context& context, const Column& lists);
void reduce_by_key(const Context& context, const Column& lists);

// On int32 keys and float32 values. Each starts with a plain radix sort of all 32 bits.
void sort_pairs(const Context& context, const Column& keys, const Column& values);
void sort_and_reduce(const Context& context, const Column& keys, const Column& values, bool is_min_max);
// Scatters the sums back to row order, as the step does.
void sort_and_scan(const Context& context, const Column& keys, const Column& values);

// Sorts `lookup` by its int32 key pair, binary-searches it for each row of `input`, and adds the float32 values.
// Both tables have the columns (key, key, value).
void sort_and_search(const Context& context, const Table& input, const Table& lookup);

}  // namespace warpline::bench::baselines
