// Selects the aggregation algorithm: segmented reduction for lists, perfect hash aggregation for groups with few
// keys, and sort-based aggregation otherwise.
#include <map>

#include "kernels/aggregate/factorize_keys.cuh"
#include "kernels/aggregate/reduce.hpp"
#include "kernels/aggregate/segmented_reduce.cuh"
#include "kernels/copying/text_casts.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

using DescribeSegment = std::function<std::string(int64_t)>;

bool is_second_result(Function function) {
  return function == Function::max || function == Function::any || function == Function::std;
}

struct ValueOr {
  View<uint8_t> values;
  bool fallback;

  WARPLINE_HD bool operator()(int64_t row) const { return values.valid[row] ? values[row] != 0 : fallback; }
};

struct IsPositive {
  const int64_t* counts;

  WARPLINE_HD bool operator()(int64_t slot) const { return counts[slot] > 0; }
};

// The output buffers of one fold.
struct FoldOutput {
  Buffer first, second, validity, states;
  std::optional<FirstFault> overflow;

  FoldTask make_task(FoldKind kind) const {
    return {kind,
            first.as<void>(),
            second.as<void>(),
            validity.as<uint64_t>(),
            overflow ? overflow->reporter().lowest : nullptr,
            states.as<void>()};
  }
};

Column make_fold_result(const Context& context, const FoldJob& job, const Reduction& reduction,
                        const FoldOutput& output) {
  const Function function = reduction.function;
  return dispatch_device(context, [&](const auto& exec) {
    if (output.states) {
      const int64_t words = get_state_bytes(*get_fold_kind(function), job.prototype.type.kind) / 8,
                    size = words * job.segment_count;
      return Column(Kind::uint64, size, output.states)
          .nested(job.segment_count,
                  make_positions(exec, job.segment_count + 1, size, Progression{0, words}).values);
    }
    Column result(reduced_type(function, job.prototype.type), job.segment_count,
                  is_second_result(function) ? output.second : output.first, output.validity);
    if (result.type.is_coded()) result.dictionary = job.prototype.dictionary;
    if (function != Function::any && function != Function::all) return result;
    return exec.tabulate(job.segment_count, ValueOr{result.view<uint8_t>(), function == Function::all});
  });
}

bool has_fold_reduction(const std::vector<Reduction>& reductions, int column) {
  return std::any_of(reductions.begin(), reductions.end(),
                     [&](const Reduction& r) { return r.column == column && get_fold_kind(r.function); });
}

std::vector<Column> reduce_lists(const Context& context, const Column& shape, const Table& lists,
                                 const std::vector<Reduction>& reductions, bool as_states,
                                 const DescribeSegment& describe_segment) {
  std::vector<Column> results(reductions.size());
  for (int column = 0; column < static_cast<int>(lists.width()); ++column) {
    const Column& values = lists.columns[column];
    if (has_fold_reduction(reductions, column) && count_unsorted_entries(values) > 0) {
      reduce_unsorted_strings(context, values, reductions, column, results);
    } else if (has_fold_reduction(reductions, column)) {
      const auto run = [&](const FoldTasks& tasks) {
        if (context.on_gpu()) {
          reduce_segments_on_gpu(context, values, tasks);
        } else {
          reduce_segments_on_cpu(context, values, tasks);
        }
      };
      run_folds(context, {reductions, column, values, lists.rows, as_states, run, describe_segment}, results);
    }
    reduce_by_position(context, values, reductions, column, results);
  }
  for (size_t i = 0; i < reductions.size(); ++i) {
    const bool counts_rows = reductions[i].column == Reduction::no_column;
    if (counts_rows) results[i] = compute_list_lengths(context, shape);
    // A null list is empty, so a result that has validity is already null in that row.
    if (!results[i].validity)
      results[i].validity = (counts_rows ? shape : lists.columns[reductions[i].column]).list_validity;
  }
  return results;
}

Table append_results(Table table, const std::vector<Reduction>& reductions, const std::vector<Column>& results) {
  for (size_t i = 0; i < reductions.size(); ++i) table.add(reductions[i].name, results[i]);
  return table;
}

bool is_first_or_last(Function function) { return function == Function::first || function == Function::last; }

bool supports_perfect_hash(const Context& context, const Reduction& reduction, const Table& values) {
  const std::optional<FoldKind> fold = get_fold_kind(reduction.function);
  if (fold && count_unsorted_entries(values.columns[reduction.column]) > 0) return false;
  if (reduction.function == Function::count) return true;
  if (context.on_gpu()) return fold == FoldKind::extremes;
  return fold ? *fold < FoldKind::arg_min : is_first_or_last(reduction.function);
}

struct KeySlots {
  Column row_slots;
  int64_t count;
  Column packed_keys;  // the packed key of each slot, or pruned if the slot index is the packed key
};

// A sort is faster than a GPU table that exceeds the cache, or than gathering first or last values for slots that
// are often empty.
int64_t get_max_slots(const Context& context, int64_t rows, const std::vector<Reduction>& reductions) {
  const bool has_first_or_last = std::ranges::any_of(reductions, is_first_or_last, &Reduction::function);
  return least<int64_t>(context.on_gpu() ? 1 << 22 : 1 << 30, (has_first_or_last ? rows / 2 : 2 * rows) + 1024);
}

std::optional<KeySlots> assign_slots(const Context& context, const Table& keys, const PackedKeyLayout& layout,
                                     int64_t max_slots) {
  if (layout.get_max_key() < static_cast<uint64_t>(max_slots))
    return KeySlots{pack_keys(context, keys, layout), static_cast<int64_t>(layout.get_max_key()) + 1, {}};
  const std::optional<FactorizedKeys> factorized = factorize_keys(context, keys, layout, max_slots);
  if (!factorized) return std::nullopt;
  return KeySlots{factorized->slots, factorized->distinct_keys.rows, factorized->distinct_keys};
}

std::optional<Table> try_perfect_hash_aggregate(const Context& context, const Table& keys, const Table& values,
                                                const std::vector<Reduction>& reductions, bool as_states) {
  if (!std::all_of(reductions.begin(), reductions.end(),
                   [&](const Reduction& r) { return supports_perfect_hash(context, r, values); }))
    return std::nullopt;
  if (has_sorted_prefix(context, keys)) return std::nullopt;
  const std::vector<PackedKeyLayout> layouts = compute_key_layouts(context, keys, {}, true);
  if (layouts.size() > 1) return std::nullopt;
  const std::optional<KeySlots> key_slots =
      assign_slots(context, keys, layouts[0], get_max_slots(context, keys.rows, reductions));
  if (!key_slots) return std::nullopt;
  const Column& slots = key_slots->row_slots;
  const int64_t slot_count = key_slots->count;

  const auto unpack_slot_keys = [&](const Column& selected_slots) {
    const Column words =
        key_slots->packed_keys.is_pruned() ? selected_slots : take(context, key_slots->packed_keys, selected_slots);
    Table table(words.rows);
    for (size_t key = 0; key < keys.width(); ++key) {
      table.add(keys.names[key], unpack_key(context, layouts[0], static_cast<int>(key), words, keys.columns[key]));
    }
    return table;
  };
  const DescribeSegment describe_slot = [&](int64_t slot) {
    return " for " + describe_row(context, unpack_slot_keys(context.column(std::vector{slot})), 0);
  };

  std::vector<Column> results(reductions.size());
  Buffer occupied;
  for (int column = 0; column < static_cast<int>(values.width()); ++column) {
    if (!has_fold_reduction(reductions, column)) continue;
    const Column& column_values = values.columns[column];
    const auto run = [&](const FoldTasks& tasks) {
      aggregate_by_slot(context, slots, slot_count, column_values, tasks);
    };
    run_folds(context, {reductions, column, column_values, slot_count, as_states, run, describe_slot}, results);
  }
  Column row_counts;
  const auto count_rows = [&]() -> const Column& {
    if (row_counts.is_pruned()) row_counts = count_by_slot(context, slots, slot_count, {});
    return row_counts;
  };
  for (size_t i = 0; i < reductions.size(); ++i) {
    const Bits valid =
        reductions[i].column == Reduction::no_column ? Bits{} : values.columns[reductions[i].column].valid();
    const Function function = reductions[i].function;
    if (function == Function::count) {
      results[i] = valid.words == nullptr ? count_rows() : count_by_slot(context, slots, slot_count, valid);
    } else if (is_first_or_last(function)) {
      const Column rows =
          find_first_or_last_row_by_slot(context, slots, slot_count, valid, function == Function::last);
      results[i] = take(context, values.columns[reductions[i].column], rows);
      if (valid.words == nullptr) occupied = rows.validity;
    } else if (valid.words == nullptr && (function == Function::min || function == Function::max)) {
      occupied = results[i].validity;
    }
  }
  return dispatch_device(context, [&](const auto& exec) {
    if (!occupied) occupied = exec.bitmap(slot_count, IsPositive{count_rows().values.template as<int64_t>()});
    const Table all_slot_indices("", make_positions(exec, slot_count, slot_count, RowNumber{}));
    const Table kept = keep(context, append_results(all_slot_indices, reductions, results), occupied);
    return append_results(unpack_slot_keys(kept.columns[0]), reductions,
                          {kept.columns.begin() + 1, kept.columns.end()});
  });
}

// Sorts a text column's dictionary if its strings repeat often enough to amortize the cost, and gives each
// reduction whose accumulator could overflow a copy of its column widened to int64.
void prepare_values(const Context& context, Table& values, std::vector<Reduction>& reductions,
                    bool will_be_merged) {
  std::map<int, int> widened_columns;
  for (Reduction& reduction : reductions) {
    if (!get_fold_kind(reduction.function)) continue;
    Column& column = values.columns.at(static_cast<size_t>(reduction.column));
    constexpr int64_t min_values_per_entry = 16;
    if (column.size >= min_values_per_entry * count_unsorted_entries(column))
      unify_dictionaries(context, {&column}, true);
    const bool is_total = reduction.function == Function::sum || reduction.function == Function::mean;
    const bool may_overflow = will_be_merged
                                  ? has_partial_state(reduction.function)
                                  : is_total && column.size >= most_narrow_summands && column.type.width() == 4;
    if (!may_overflow || column.type.is_float() || column.type.width() == 8) continue;
    const auto [iterator, is_new] = widened_columns.emplace(reduction.column, static_cast<int>(values.width()));
    if (is_new)
      values.add("", cast(context, column, Type(Kind::int64).listed(column.type.is_list), reduction.name));
    reduction.column = iterator->second;
  }
}

// Returns a list column of which only the offsets are meaningful.
Column make_list_shape(const Buffer& offsets, int64_t rows, int64_t size) {
  return Column(Kind::boolean, size, offsets).nested(rows, offsets);
}

}  // namespace

std::optional<FoldKind> get_fold_kind(Function function) {
  switch (function) {
    case Function::sum: return FoldKind::sum;
    case Function::product: return FoldKind::product;
    case Function::min:
    case Function::max:
    case Function::any:
    case Function::all: return FoldKind::extremes;
    case Function::mean: return FoldKind::mean;
    case Function::var:
    case Function::std: return FoldKind::variance;
    case Function::argmin: return FoldKind::arg_min;
    case Function::argmax: return FoldKind::arg_max;
    default: return std::nullopt;
  }
}

bool has_partial_state(Function function) {
  return get_fold_kind(function) && get_fold_kind(function) != FoldKind::extremes;
}

int64_t get_state_bytes(FoldKind fold, Kind kind) {
  int64_t bytes = 0;
  with_storage(kind, [&]<class T>(Tag<T>) {
    dispatch_fold<T>(fold, [&]<class Fold>(const Fold&) { bytes = sizeof(typename Fold::State); });
  });
  return bytes;
}

void run_folds(const Context& context, const FoldJob& job, std::vector<Column>& results) {
  std::map<FoldKind, FoldOutput> outputs;
  const auto for_each_reduction = [&](auto visit) {
    for (size_t i = 0; i < job.reductions.size(); ++i) {
      const std::optional<FoldKind> fold = get_fold_kind(job.reductions[i].function);
      if (fold && job.reductions[i].column == job.column) visit(i, job.reductions[i], *fold, outputs[*fold]);
    }
  };
  for_each_reduction([&](size_t, const Reduction& reduction, FoldKind fold, FoldOutput& output) {
    if (job.as_states && has_partial_state(reduction.function)) {
      if (!output.states)
        output.states =
            context.allocate<uint8_t>(job.segment_count * get_state_bytes(fold, job.prototype.type.kind));
      return;
    }
    Buffer& values = is_second_result(reduction.function) ? output.second : output.first;
    if (!values)
      values = context.allocate<uint8_t>(job.segment_count *
                                         reduced_type(reduction.function, job.prototype.type).width());
    const bool is_total = fold == FoldKind::sum || fold == FoldKind::product;
    if (!is_total && !output.validity) output.validity = context.filled_bits(job.segment_count, true);
    if (is_total && !job.prototype.type.is_float() && !output.overflow) output.overflow.emplace(context);
  });
  FoldTasks tasks;
  for (const auto& [fold, output] : outputs) tasks.tasks[tasks.count++] = output.make_task(fold);
  job.run(tasks);
  for_each_reduction([&](size_t i, const Reduction& reduction, FoldKind, FoldOutput& output) {
    if (const std::optional<int64_t> segment = output.overflow ? output.overflow->row() : std::nullopt) {
      throw Error("'", reduction.name, "': overflow: the ", function_names[static_cast<size_t>(reduction.function)],
                  job.describe_segment(*segment), " does not fit ",
                  reduced_type(reduction.function, job.prototype.type));
    }
    results[i] = make_fold_result(context, job, reduction, output);
  });
}

Table reduce(const Context& context, const Table& keys, Table values, std::vector<Reduction> reductions,
             wl_phase phase) {
  if (phase == WL_MERGE) return merge_states(context, keys, values, reductions);
  if (phase == WL_FINISH) return finish_states(context, keys, values, reductions);
  const bool as_states = phase == WL_PARTIAL;
  prepare_values(context, values, reductions, as_states);
  if (keys.width() > 0) {
    const Table encoded_keys = sort_dictionaries(context, keys);
    if (std::optional<Table> result =
            try_perfect_hash_aggregate(context, encoded_keys, values, reductions, as_states))
      return *result;
    const Grouping groups = group(context, encoded_keys, values, false);
    const DescribeSegment describe_segment = [&](int64_t row) {
      return " for " + describe_row(context, groups.keys, row);
    };
    const Column shape = make_list_shape(groups.offsets, groups.keys.rows, keys.rows);
    return append_results(groups.keys, reductions,
                          reduce_lists(context, shape, groups.lists, reductions, as_states, describe_segment));
  }
  if (values.width() > 0 && values.columns[0].type.is_list) {
    const DescribeSegment describe_segment = [&](int64_t row) {
      return text(" in row ", context.first_row() + row);
    };
    if (std::any_of(reductions.begin(), reductions.end(),
                    [](const Reduction& r) { return r.column == Reduction::no_column; })) {
      dispatch_device(context, [&](const auto& exec) { require_equal_lengths(exec, values); });
    }
    return append_results(
        Table(values.rows), reductions,
        reduce_lists(context, values.columns[0], values, reductions, as_states, describe_segment));
  }
  Table single_list(1);
  const Column shape = make_list_shape(context.upload(std::vector<int64_t>{0, values.rows}), 1, values.rows);
  for (size_t i = 0; i < values.width(); ++i)
    single_list.add(values.names[i], values.columns[i].shaped_like(shape));
  return append_results(
      Table(1), reductions,
      reduce_lists(context, shape, single_list, reductions, as_states, [](int64_t) { return ""; }));
}

}  // namespace warpline::kernels
