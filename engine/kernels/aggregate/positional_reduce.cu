// Positional reductions: count, first and last by rank and select on the validity bitmap, and quantiles and
// distinct counts by sorting. They read few of a list's values or none, unless they sort.
#include "kernels/aggregate/reduce.hpp"
#include "kernels/sort/packed_keys.cuh"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

struct CountInList {
  Segments lists;
  RankFinder ranks;

  WARPLINE_HD int64_t operator()(int64_t row) const { return ranks.count(lists.begin(row), lists.end(row)); }
};

struct FirstOrLastValid {
  Segments lists;
  RankFinder valid;
  bool is_last;

  WARPLINE_HD Maybe<int64_t> operator()(int64_t row) const {
    return is_last ? valid.last(lists.begin(row), lists.end(row)) : valid.first(lists.begin(row), lists.end(row));
  }
};

// Quantile with linear interpolation. Each list must be sorted, with its nulls last.
template <class T>
struct Quantile {
  Segments lists;
  RankFinder valid;
  const T* sorted;
  double quantile;

  WARPLINE_HD Maybe<double> operator()(int64_t row) const {
    const int64_t begin = lists.begin(row), count = valid.count(begin, lists.end(row));
    if (count == 0) return {};
    const double rank = quantile * static_cast<double>(count - 1), fraction = rank - ::floor(rank);
    const T* lower_value = sorted + begin + static_cast<int64_t>(rank);
    const auto low = static_cast<double>(lower_value[0]);
    if (fraction == 0 || lower_value[0] == lower_value[1]) return low;
    const auto high = static_cast<double>(lower_value[1]);
    return ::fabs(high - low) < HUGE_VAL ? low + (high - low) * fraction : low * (1 - fraction) + high * fraction;
  }
};

template <class Exec>
class PositionalReducer {
 public:
  PositionalReducer(const Exec& exec, const Column& lists) : exec_(exec), lists_(lists) {}

  Column reduce(const Reduction& reduction) {
    const Segments segments = lists_.segments();
    switch (reduction.function) {
      case Function::count: return exec_.tabulate(lists_.rows, CountInList{segments, get_validity_ranks()});
      case Function::first:
      case Function::last:
        return take(exec_, lists_.elements(),
                    exec_.tabulate(lists_.rows, FirstOrLastValid{segments, get_validity_ranks(),
                                                                 reduction.function == Function::last}));
      case Function::count_distinct: return count_distinct();
      default:
        return with_storage(lists_.type.kind, [&]<class T>(Tag<T>) {
          const double quantile = reduction.function == Function::median ? 0.5 : reduction.quantile;
          return exec_.tabulate(lists_.rows,
                                Quantile<T>{segments, get_validity_ranks(),
                                            get_sorted_elements().columns[1].template view<T>().values, quantile});
        });
    }
  }

 private:
  Column count_distinct() {
    if (const std::optional<Column> counts = count_distinct_bitmap(exec_, lists_, get_values())) return *counts;
    const Buffer head_flags = compare_adjacent_rows(exec_, get_sorted_elements(), {}, lists_.size).head_flags;
    const RankIndex distinct(
        exec_, both_set(exec_, head_flags, get_sorted_elements().columns[1].validity, lists_.size), lists_.size);
    return exec_.tabulate(lists_.rows, CountInList{lists_.segments(), distinct.finder()});
  }

  RankFinder get_validity_ranks() {
    if (!valid_) valid_.emplace(exec_, lists_.validity, lists_.size);
    return valid_->finder();
  }

  // Strings are only counted, so their codes need not be sorted.
  const Column& get_values() {
    if (!values_) values_ = make_equality_keys(exec_, lists_.elements());
    return *values_;
  }

  // Returns the row and value of each element, sorted by row and then by value.
  const Table& get_sorted_elements() {
    if (sorted_) return *sorted_;
    Table keys("row", rows_of_elements(exec_, lists_.segments()));
    keys.add("value", get_values());
    return sorted_.emplace(kernels::sort(exec_, keys, {0, 0}, keys, keys.rows));
  }

  const Exec& exec_;
  const Column& lists_;
  std::optional<RankIndex> valid_;
  std::optional<Column> values_;
  std::optional<Table> sorted_;
};

}  // namespace

Column compute_list_lengths(const Context& context, const Column& lists) {
  return dispatch_device(
      context, [&](const auto& exec) { return exec.tabulate(lists.rows, CountInList{lists.segments(), {}}); });
}

void reduce_by_position(const Context& context, const Column& lists, const std::vector<Reduction>& reductions,
                        int column, std::vector<Column>& results) {
  dispatch_device(context, [&](const auto& exec) {
    PositionalReducer reducer(exec, lists);
    for (size_t i = 0; i < reductions.size(); ++i) {
      if (reductions[i].column == column && !get_fold_kind(reductions[i].function))
        results[i] = reducer.reduce(reductions[i]);
    }
  });
}

}  // namespace warpline::kernels
