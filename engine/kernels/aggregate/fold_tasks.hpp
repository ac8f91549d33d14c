// Interface of segmented reduction and perfect hash aggregation, for the reductions that read every value. All such
// reductions of one column run in one pass over it.
#pragma once

#include "warpline/context.hpp"

namespace warpline::kernels {

enum class FoldKind : uint8_t { sum, product, extremes, mean, variance, arg_min, arg_max };
inline constexpr int fold_kind_count = 7;

// The output arrays of a fold, with one element per segment. Any pointer may be null.
struct FoldTask {
  FoldKind kind = FoldKind::sum;
  void* first = nullptr;
  void* second = nullptr;
  uint64_t* validity = nullptr;  // initialized to all ones by the caller
  uint64_t* overflow = nullptr;  // receives the lowest segment whose result overflows
  void* states = nullptr;        // if set, receives the partial states instead of the outputs above
};

// Storage for the state of any fold.
struct alignas(16) FoldStateStorage {
  uint64_t words[4];
};

struct FoldTasks {
  FoldTask tasks[fold_kind_count];
  int count = 0;
};

void reduce_segments_on_cpu(const Context& context, const Column& lists, const FoldTasks& tasks);
void reduce_segments_on_gpu(const Context& context, const Column& lists, const FoldTasks& tasks);

// Folds each value into the segment that `slots` (uint32) gives for its row. The GPU supports only
// FoldKind::extremes.
void aggregate_by_slot(const Context& context, const Column& slots, int64_t slot_count, const Column& values,
                       const FoldTasks& tasks);
// Returns the number of rows in each slot whose bit is set in `row_mask`, as int64.
Column count_by_slot(const Context& context, const Column& slots, int64_t slot_count, Bits row_mask);
// Returns the first or last row of each slot whose bit is set in `row_mask`, or null if there is none. CPU only.
Column find_first_or_last_row_by_slot(const Context& context, const Column& slots, int64_t slot_count,
                                      Bits row_mask, bool is_last);

}  // namespace warpline::kernels
