// Group join (a join fused with aggregation): folds a lookup table's values into the rows with the same key.
//
// Duplicate lookup keys are pre-aggregated into partial states, so each row needs one probe however often its key
// occurs. A single sum is computed in the probe kernel, which then reads and writes each row once.
#include "kernels/aggregate/reduce.hpp"
#include "kernels/aggregate/segmented_reduce.cuh"
#include "kernels/join/join_index.cuh"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

// Has the interface of Probe, but reads matches that are already materialized in a column.
struct StoredMatches {
  const int32_t* rows;  // -1 for no match

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, HashEntry (&entries)[Batch::size]) const {
    int32_t loaded[Batch::size];
    batch.load(rows, loaded);
    all_slots<Batch>([&](int slot) {
      entries[slot] = {has_slot(batch.live(), slot) ? static_cast<uint32_t>(loaded[slot] + 1) : 0, 0};
    });
  }
};

template <class Fold, class Prober>
struct CombineRows {
  using T = typename Fold::Value;
  using Result = typename Fold::Result;

  static constexpr int resident_blocks = 3;

  Prober probe;
  View<T> own;     // `values` is null for a new column
  View<T> lookup;  // `values` is null if the hash entries hold the values, or if `states` is set
  const typename Fold::State* states;
  bool uses_second_result;
  Result* values;
  uint64_t* validity;
  FirstFault::Reporter report_overflow;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, detail::Total& unmatched) const {
    const Fold fold;
    T own_values[Batch::size] = {};
    if (own.values != nullptr) batch.load(own.values, own_values);
    const typename Batch::Mask has_own = own.values != nullptr ? batch.load(own.valid) : 0;
    HashEntry entries[Batch::size];
    probe(batch, entries);

    typename Batch::Mask matched = 0, valid = 0;
    Result results[Batch::size] = {};
    const auto finish_rows = [&](auto add_matches) {
      all_slots<Batch>([&](int slot) {
        const bool has_match = entries[slot].row_plus_one != 0;
        const auto own_state =
            has_slot(has_own, slot) ? fold.add(fold.identity(), own_values[slot], 0) : fold.identity();
        const Outcome<Result> outcome = fold.finish(has_match ? add_matches(own_state, entries[slot]) : own_state);
        results[slot] = !has_match && own.values != nullptr ? static_cast<Result>(own_values[slot])
                        : uses_second_result                ? outcome.second
                                                            : outcome.first;
        matched |= Batch::bit(slot, has_match);
        valid |= Batch::bit(slot, outcome.valid);
        if (!outcome.fits) report_overflow(batch.row(slot));
      });
    };
    if (states != nullptr) {
      finish_rows([&](auto state, HashEntry entry) { return fold.merge(state, states[entry.row_plus_one - 1]); });
    } else if (lookup.values != nullptr) {
      finish_rows([&](auto state, HashEntry entry) {
        return lookup.valid[entry.row_plus_one - 1] ? fold.add(state, lookup[entry.row_plus_one - 1], 0) : state;
      });
    } else if constexpr (sizeof(T) == sizeof(HashEntry::value)) {
      finish_rows([&](auto state, HashEntry entry) { return fold.add(state, bit_cast<T>(entry.value), 0); });
    }
    batch.each([&](int slot, int64_t row) { values[row] = results[slot]; });
    if (validity != nullptr)
      batch.store(validity, own.values != nullptr ? (valid & matched) | (has_own & ~matched) : valid);
    unmatched.value += count_ones(batch.live() & ~matched);
  }
};

template <class T>
struct Coalesce {
  View<T> primary, fallback;

  WARPLINE_HD Maybe<T> operator()(int64_t row) const {
    return primary.valid[row] ? primary.at(row) : fallback.at(row);
  }
};

struct CountMatches {
  View<int32_t> matches;
  Indices group_offsets;  // null if the lookup keys are distinct

  WARPLINE_HD int64_t operator()(int64_t row) const {
    if (!matches.valid[row]) return 0;
    return group_offsets.data != nullptr ? group_offsets[matches[row] + 1] - group_offsets[matches[row]] : 1;
  }
};

template <class Exec>
class Combiner {
 public:
  Combiner(const Exec& exec, int64_t rows, const std::optional<Grouping>& groups)
      : exec_(exec), rows_(rows), groups_(groups) {}

  // `lookup` has one list per group, or is flat if the keys are distinct, or is pruned if the hash entries hold its
  // values.
  template <class Fold, class Prober>
  Column probe_and_fold(const Prober& probe, const Reduction& reduction, const Column& own, const Column& lookup) {
    using T = typename Fold::Value;
    using Result = typename Fold::Result;
    Array<typename Fold::State> states;
    if (groups_) {
      states = exec_.template allocate<typename Fold::State>(lookup.rows);
      const FoldTasks tasks{{{.kind = *get_fold_kind(reduction.function), .states = states.data()}}, 1};
      if (Exec::is_gpu) {
        reduce_segments_on_gpu(exec_, lookup, tasks);
      } else {
        reduce_segments_on_cpu(exec_, lookup, tasks);
      }
    }
    const bool can_be_null = own.validity || get_fold_kind(reduction.function) == FoldKind::extremes;
    Column result(reduced_type(reduction.function, lookup.type), rows_, exec_.template allocate<Result>(rows_),
                  can_be_null ? exec_.allocate_bits(rows_) : Bitmap());
    if (result.type.is_coded()) result.dictionary = lookup.dictionary;
    const FirstFault overflow(exec_);
    const auto get_view = [](const Column& column) { return column.is_pruned() ? View<T>{} : column.view<T>(); };
    const CombineRows<Fold, Prober> combine{probe,
                                            get_view(own),
                                            get_view(lookup),
                                            states.data(),
                                            reduction.function == Function::max,
                                            result.values.as<Result>(),
                                            result.validity.as<uint64_t>(),
                                            overflow.reporter()};
    unmatched = exec_.fold_batches(rows_, detail::Total{}, combine).value;
    if (const std::optional<int64_t> row = Fold::can_overflow ? overflow.row() : std::nullopt) {
      throw Error("'", reduction.name, "', row ", exec_.first_row() + *row, ": overflow: the result does not fit ",
                  result.type);
    }
    return result;
  }

  Column reduce_matches(const Column& matches, const Reduction& reduction, Column own, Column lookup) {
    if (reduction.function == Function::count) {
      const Indices offsets = groups_ ? Indices{groups_->offsets.as<void>(), false} : Indices{};
      return exec_.tabulate(rows_, CountMatches{matches.view<int32_t>(), offsets});
    }
    if (!get_fold_kind(reduction.function)) return select_first_or_last(matches, reduction, own, lookup);
    unify_dictionaries(exec_, own.is_pruned() ? std::vector{&lookup} : std::vector{&own, &lookup}, true);
    const StoredMatches probe{matches.values.as<int32_t>()};
    return with_storage(lookup.type.kind, [&]<class T>(Tag<T>) {
      if (reduction.function == Function::sum) return probe_and_fold<Sum<T>>(probe, reduction, own, lookup);
      return reduction.function == Function::product ? probe_and_fold<Product<T>>(probe, reduction, own, lookup)
                                                     : probe_and_fold<Extremes<T>>(probe, reduction, own, lookup);
    });
  }

  int64_t unmatched = 0;

 private:
  Column select_first_or_last(const Column& matches, Reduction reduction, Column own, Column lookup) const {
    reduction.column = 0;
    if (groups_) lookup = reduce(exec_, {}, Table("", lookup), {reduction}, WL_RUN).columns[0];
    if (own.is_pruned()) return take(exec_, lookup, matches);
    if (own.type.is_coded()) {  // both columns must share one dictionary
      const Table concatenated("", concat(exec_, {own, lookup}));
      lookup = slice(exec_, concatenated, own.rows, lookup.rows).columns[0];
      own.dictionary = lookup.dictionary;
    }
    const Column matched = take(exec_, lookup, matches);
    return with_width(own.type.width(), [&]<class T>(Tag<T>) {
      const bool prefers_own = reduction.function == Function::first;
      return own.holding(exec_.tabulate(rows_, Coalesce<T>{(prefers_own ? own : matched).template view<T>(),
                                                           (prefers_own ? matched : own).template view<T>()}));
    });
  }

  const Exec& exec_;
  int64_t rows_;
  const std::optional<Grouping>& groups_;
};

bool can_fuse_with_probe(const std::vector<Reduction>& reductions, const Table& values) {
  if (reductions.size() != 1 || reductions[0].function != Function::sum) return false;
  const Type type = values.columns[reductions[0].column].type;
  return type.is_float() || type.kind == Kind::int32 || type.kind == Kind::int64;
}

}  // namespace

Table combine(const Context& context, const Table& keys, const Table& own, const Table& lookup_keys,
              const Table& lookup_values, const std::vector<Reduction>& reductions, int64_t& unmatched) {
  const bool fused = can_fuse_with_probe(reductions, lookup_values);
  const Column* sum_column = fused ? &lookup_values.columns[reductions[0].column] : nullptr;
  const bool entries_hold_values = fused && sum_column->type.width() == 4 && !sum_column->validity;
  const JoinKeys join_keys(context, keys, lookup_keys);
  std::optional<Grouping> groups;
  const JoinIndex index = join_keys.build_index(entries_hold_values ? sum_column->values.as<uint32_t>() : nullptr,
                                                lookup_values, false, groups);
  const auto get_own_column = [&](const Reduction& reduction) {
    return own.has(reduction.name) ? own[reduction.name] : Column();
  };
  const auto get_lookup_column = [&](const Reduction& reduction) {
    return reduction.column == Reduction::no_column
               ? Column()
               : (groups ? groups->lists : lookup_values).columns[reduction.column];
  };

  return dispatch_device(context, [&](const auto& exec) {
    Combiner combiner(exec, keys.rows, groups);
    Table result(keys.rows);
    if (fused) {
      const Column lookup =
          entries_hold_values && !groups ? Column::pruned(sum_column->type, 0) : get_lookup_column(reductions[0]);
      const auto compute_sum = [&]<class T>(Tag<T>) {
        return combiner.template probe_and_fold<Sum<T>>(index.probe, reductions[0], get_own_column(reductions[0]),
                                                        lookup);
      };
      const Kind kind = sum_column->type.kind;
      result.add(reductions[0].name, kind == Kind::float32   ? compute_sum(Tag<float>{})
                                     : kind == Kind::float64 ? compute_sum(Tag<double>{})
                                     : kind == Kind::int32   ? compute_sum(Tag<int32_t>{})
                                                             : compute_sum(Tag<int64_t>{}));
      unmatched = combiner.unmatched;
      return result;
    }
    const Column matches = find_matching_rows(exec, index.probe, keys.rows);
    for (const Reduction& reduction : reductions) {
      result.add(reduction.name, combiner.reduce_matches(matches, reduction, get_own_column(reduction),
                                                         get_lookup_column(reduction)));
    }
    unmatched = keys.rows - count_set(exec, matches.validity, keys.rows);
    return result;
  });
}

}  // namespace warpline::kernels
