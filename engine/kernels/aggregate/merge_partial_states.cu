// Two-phase aggregation: merges and finalizes the partial results of batches or shards. Totals are passed as their
// folds' raw states, so that a partial total may exceed the range of the result type.
#include "kernels/aggregate/reduce.hpp"
#include "kernels/aggregate/segmented_reduce.cuh"
#include "kernels/copying/text_casts.hpp"

namespace warpline::kernels {
namespace {

// The partial phase has widened all narrower integers.
template <class Visitor>
void dispatch_state_type(Kind kind, Visitor&& visit) {
  if (kind == Kind::float32) {
    visit(Tag<float>{});
  } else if (kind == Kind::float64) {
    visit(Tag<double>{});
  } else if (kind == Kind::uint64) {
    visit(Tag<uint64_t>{});
  } else {
    visit(Tag<int64_t>{});
  }
}

// A group has at most one state per batch or shard, so one thread per group is enough.
template <class T>
struct MergeStates {
  const void* states;
  Segments groups;  // null offsets mean one state per group
  Indices order;    // null if the states are already in group order
  FoldTask task;

  WARPLINE_HD void operator()(int64_t group) const {
    const bool is_single = groups.offsets.data == nullptr;
    dispatch_fold<T>(task.kind, [&](const auto& fold) {
      auto total = fold.identity();
      for (int64_t i = is_single ? group : groups.begin(group); i < (is_single ? group + 1 : groups.end(group));
           ++i) {
        total =
            fold.merge(total, static_cast<const decltype(total)*>(states)[order.data != nullptr ? order[i] : i]);
      }
      finish_segment(fold, task, group, total);
    });
  }
};

Column merge_column(const Context& context, Reduction reduction, const Column& states, const Segments& groups,
                    const Column& order, const Table* finishing_keys) {
  std::vector<Column> result(1);
  reduction.column = 0;
  dispatch_state_type(reduction.argument_kind, [&]<class T>(Tag<T>) {
    const auto run = [&](const FoldTasks& tasks) {
      dispatch_device(context, [&](const auto& exec) {
        exec.for_each(groups.count,
                      MergeStates<T>{states.values.as<void>(), groups, order.indices(), tasks.tasks[0]});
      });
    };
    const auto describe_group = [&](int64_t row) {
      return finishing_keys->width() == 0 ? "" : " for " + describe_row(context, *finishing_keys, row);
    };
    run_folds(context,
              {{reduction},
               0,
               Column::pruned(kind_of<T>(), 0),
               groups.count,
               finishing_keys == nullptr,
               run,
               describe_group},
              result);
  });
  return result[0];
}

}  // namespace

Table merge_states(const Context& context, const Table& keys, const Table& states,
                   const std::vector<Reduction>& reductions) {
  Grouping groups;
  if (keys.width() > 0) {
    groups = group(context, keys, Table(keys.rows), true);
  } else {
    groups.keys = Table(1);
    groups.offsets = context.upload(std::vector<int64_t>{0, states.rows});
  }
  const int64_t count = groups.keys.rows;
  const Segments segments =
      Column(Kind::boolean, states.rows, groups.offsets).nested(count, groups.offsets).segments();
  Table result = groups.keys;
  for (size_t i = 0; i < reductions.size(); ++i) {
    Reduction reduction = reductions[i];
    const Column& column = states.columns.at(i);
    if (has_partial_state(reduction.function)) {
      result.add(reduction.name, merge_column(context, reduction, column, segments, groups.order, nullptr));
      continue;
    }
    reduction.column = 0;
    if (reduction.function == Function::count) reduction.function = Function::sum;
    const Column lists =
        (groups.order.is_pruned() ? column : take(context, column, groups.order)).nested(count, groups.offsets);
    result.add(reduction.name, reduce(context, {}, Table("", lists), {reduction}, WL_RUN).columns[0]);
  }
  return result;
}

Table finish_states(const Context& context, const Table& keys, const Table& states,
                    const std::vector<Reduction>& reductions) {
  Table result = keys;
  result.rows = states.rows;
  for (size_t i = 0; i < reductions.size(); ++i) {
    const Column& column = states.columns.at(i);
    const bool is_state = has_partial_state(reductions[i].function);
    result.add(reductions[i].name,
               is_state ? merge_column(context, reductions[i], column, {{}, {}, states.rows}, {}, &keys) : column);
  }
  return result;
}

}  // namespace warpline::kernels
