// Lexicographic unranking of restricted compositions: unrank() computes the vector of a given rank, and advance()
// computes a vector's successor. Both work on elements with their minimums subtracted.
//
// Unranking needs the number of suffixes with a given sum. These counts are symmetric and unimodal, and they can
// saturate at `end_rank`. Only their initial increasing part is therefore stored, which is short for all but the
// last few positions.
//
// A Group is the threads that cooperate on one vector. It provides fill(), find_first() and find_last() over
// positions.
#pragma once

#include <vector>

#include "warpline/view.hpp"

namespace warpline::vectors {

// The counts of the suffixes after one position, as prefix sums over the suffix's sum. The prefix sums may wrap,
// but the differences that are taken of them fit.
struct SuffixCounts {
  static constexpr int64_t linear = -1;  // two positions have the counts 1, 2, 3, ..., which are not stored

  int64_t first;  // index of the increasing part in `prefix_counts`, or `linear`
  int64_t size;
  Uint128 plateau;  // the count of each sum between the increasing part and its mirror image
  Uint128 total;
};

struct Ranking {
  const int64_t* widths;
  const int64_t* suffix_widths;  // [i] is the sum of the widths after position i
  const SuffixCounts* suffix_counts;
  const Uint128* prefix_counts;
  int length;
  int64_t target;
  Uint128 end_rank;  // counts below it are exact

  // Returns the number of suffixes after position `i` whose sum is at most `sum`.
  WARPLINE_HD Uint128 count_suffixes_up_to(int i, int64_t sum) const {
    const int64_t max_sum = suffix_widths[i];
    const bool is_mirrored = sum > max_sum / 2;
    const int64_t reflected_sum = is_mirrored ? max_sum - 1 - sum : sum;
    const SuffixCounts& suffix = suffix_counts[i];
    Uint128 count = 0;
    if (reflected_sum >= 0) {
      const auto stored_index = static_cast<uint64_t>(least(reflected_sum, suffix.size - 1));
      count = suffix.first == SuffixCounts::linear ? Uint128{stored_index + 1} * (stored_index + 2) / 2
                                                   : prefix_counts[suffix.first + stored_index];
      count += suffix.plateau * (reflected_sum - stored_index);
    }
    return is_mirrored ? suffix.total - count : count;
  }

  // Returns the number of suffixes that start at position `i` and add up to `sum`.
  WARPLINE_HD Uint128 count_from(int i, int64_t sum) const { return count_from_bounded(i, widths[i], sum); }

  // All but a few elements of a long vector are at their minimum or maximum, so the group fills such runs without a
  // binary search.
  template <class Group, class Vector>
  WARPLINE_HD void unrank(const Group& group, Uint128 rank, const Vector& vector) const {
    UnrankState state{0, target, rank};
    for (fill_minimum_run(group, state, vector); state.begin < length; fill_minimum_run(group, state, vector)) {
      const int i = state.begin;
      const int64_t max_value = least(widths[i], state.sum);
      const int64_t value = first_where(get_min_value(i, state.sum) + 1, max_value, [&](int64_t candidate) {
        return count_from_bounded(i, candidate, state.sum) > state.rank;
      });
      group.fill(vector, i, i + 1, [&](int) { return value; });
      state = {i + 1, state.sum - value, state.rank - count_from_bounded(i, value - 1, state.sum)};
      if (value == max_value) fill_maximum_run(group, state, vector);
    }
  }

  // Increments the last element that can take a unit from its suffix, and resets the suffix to its lexicographic
  // minimum. `from` must have a successor. `to` may alias `from`.
  template <class Group, class Vector>
  WARPLINE_HD void advance(const Group& group, const Vector& from, const Vector& to) const {
    const int last_nonzero = group.find_last(length, [&](int i) { return from[i] > 0; });
    const int pivot = group.find_last(last_nonzero, [&](int i) { return from[i] < widths[i]; });
    const int64_t suffix_sum = suffix_widths[pivot] - suffix_widths[last_nonzero - 1] + from[last_nonzero] - 1;
    group.fill(to, 0, length, [&](int i) {
      // Both are loaded whichever is used, so that no branch keeps the loads from overlapping.
      const int64_t previous = from[i], refilled = get_min_value(i, suffix_sum);
      return i > pivot ? refilled : previous + (i == pivot ? 1 : 0);
    });
  }

 private:
  // The suffix that remains to be unranked.
  struct UnrankState {
    int begin;
    int64_t sum;
    Uint128 rank;
  };

  // Returns element `i` of the lexicographically first suffix that contains position `i` and adds up to `sum`.
  WARPLINE_HD int64_t get_min_value(int i, int64_t sum) const {
    return least(greatest<int64_t>(sum - suffix_widths[i], 0), widths[i]);
  }

  // The same as count_from(), with element `i` at most `value`.
  WARPLINE_HD Uint128 count_from_bounded(int i, int64_t value, int64_t sum) const {
    return count_suffixes_up_to(i, sum) - count_suffixes_up_to(i, sum - value - 1);
  }

  template <class Group, class Vector>
  WARPLINE_HD void fill_minimum_run(const Group& group, UnrankState& state, const Vector& vector) const {
    const int end = group.find_first(state.begin, length, [&](int i) {
      return count_from_bounded(i, 0, least(state.sum, suffix_widths[i])) <= state.rank;
    });
    group.fill(vector, state.begin, end, [&](int i) { return get_min_value(i, state.sum); });
    if (end > state.begin) state = {end, least(state.sum, suffix_widths[end - 1]), state.rank};
  }

  // Vectors whose next elements are at their maximum rank last, so this needs an unsaturated total count.
  template <class Group, class Vector>
  WARPLINE_HD void fill_maximum_run(const Group& group, UnrankState& state, const Vector& vector) const {
    const int last_fixed = state.begin - 1;
    const auto get_suffix_sum = [&](int i) {
      return greatest<int64_t>(state.sum - (suffix_widths[last_fixed] - suffix_widths[i]), 0);
    };
    const Uint128 total_count = count_from_bounded(last_fixed, 0, state.sum);
    if (total_count >= end_rank) return;
    const auto count_preceding = [&](int i) { return total_count - count_from_bounded(i, 0, get_suffix_sum(i)); };
    const int end = group.find_first(state.begin, length, [&](int i) { return count_preceding(i) > state.rank; });
    group.fill(vector, state.begin, end, [&](int i) { return get_suffix_sum(i - 1) - get_suffix_sum(i); });
    state = {end, get_suffix_sum(end - 1), state.rank - count_preceding(end - 1)};
  }
};

// Owns the arrays behind a Ranking, on the host.
struct RankingTables {
  std::vector<int64_t> widths, suffix_widths;
  std::vector<SuffixCounts> suffix_counts;
  std::vector<Uint128> prefix_counts;
  int64_t target = 0;
  Uint128 end_rank = 0;
  Uint128 vector_count = 0;  // saturates at `end_rank`

  RankingTables() = default;
  // Supports the ranks below `rank_count`, which must be at least 1. Throws if a size limit is exceeded.
  RankingTables(const std::vector<uint64_t>& full_widths, Int128 sum, Uint128 rank_count);

  Ranking get_host_view() const {
    return {widths.data(),
            suffix_widths.data(),
            suffix_counts.data(),
            prefix_counts.data(),
            static_cast<int>(widths.size()),
            target,
            end_rank};
  }

 private:
  void store_increasing_counts(int position, int64_t max_distance);
};

}  // namespace warpline::vectors
