// Internal interface of the aggregation algorithms behind kernels::reduce.
#pragma once

#include <functional>

#include "kernels/aggregate/fold_tasks.hpp"
#include "kernels/kernels.hpp"

namespace warpline::kernels {

std::optional<FoldKind> get_fold_kind(Function function);

// Returns whether the partial result of `function` is the fold's raw state, stored as a list of uint64 words.
// Otherwise it has the form of the final result.
bool has_partial_state(Function function);
int64_t get_state_bytes(FoldKind fold, Kind kind);

// run_folds() sets `results` for the `reductions` that fold column `column`, which has the type of `prototype`,
// over `segment_count` segments. `run` executes the folds. `describe_segment` identifies a segment in an error
// message.
struct FoldJob {
  const std::vector<Reduction>& reductions;
  int column;
  const Column& prototype;
  int64_t segment_count;
  bool as_states;
  std::function<void(const FoldTasks&)> run;
  std::function<std::string(int64_t)> describe_segment;
};
void run_folds(const Context& context, const FoldJob& job, std::vector<Column>& results);

// Positional reductions: count, first and last, which need only validity, and median, quantile and count_distinct,
// which may sort.
Column compute_list_lengths(const Context& context, const Column& lists);
void reduce_by_position(const Context& context, const Column& lists, const std::vector<Reduction>& reductions,
                        int column, std::vector<Column>& results);

// Returns count_distinct of each list if `keys`, the equality keys of its elements, have low cardinality or a small
// range, and nullopt otherwise.
std::optional<Column> count_distinct_bitmap(const Context& context, const Column& lists, const Column& keys);

// Computes min, max, argmin and argmax of lists of text by comparing the strings on the host.
void reduce_unsorted_strings(const Context& context, const Column& lists, const std::vector<Reduction>& reductions,
                             int column, std::vector<Column>& results);

// The phases after WL_PARTIAL.
Table merge_states(const Context& context, const Table& keys, const Table& states,
                   const std::vector<Reduction>& reductions);
Table finish_states(const Context& context, const Table& keys, const Table& states,
                    const std::vector<Reduction>& reductions);

}  // namespace warpline::kernels
