// Builds the suffix counts for lexicographic unranking, by dynamic programming from the last position to the first.
#include "ranking.hpp"

#include <algorithm>

namespace warpline::vectors {

RankingTables::RankingTables(const std::vector<uint64_t>& full_widths, Int128 sum, Uint128 rank_count)
    : widths(full_widths.size()),
      suffix_widths(widths.size()),
      suffix_counts(widths.size()),
      prefix_counts{1},
      target(static_cast<int64_t>(sum)),
      end_rank(rank_count),
      vector_count(1) {
  if (widths.empty()) return;
  int64_t span = 0;
  for (size_t i = widths.size(); i-- > 0;) {
    const Int128 width = least<Int128>(full_widths[i], sum);
    if (span + width >= INT64_MAX)
      throw Error("to list vectors, the ranges of their elements must add up to less than 2^63-1");
    widths[i] = static_cast<int64_t>(width);
    suffix_widths[i] = span;
    span += widths[i];
  }
  const auto max_width = static_cast<uint64_t>(std::ranges::max(widths));
  if (end_rank > ~Uint128{0} / (max_width + 1)) {
    throw Error("skip plus limit, times the widest range of an element, must be less than 2^128");
  }
  // A suffix's sum is never further than this from its minimum or its maximum.
  const int64_t max_distance = least(target, span - target);

  suffix_counts.back() = {0, 1, 1, 1};
  int free_positions = 0;
  for (int i = static_cast<int>(widths.size()) - 2; i >= 0; --i) {
    SuffixCounts& suffix = suffix_counts[i];
    if (widths[i + 1] == 0) {
      suffix = suffix_counts[i + 1];
      continue;
    }
    if (++free_positions == 2) {
      const Uint128 peak = least<Uint128>(least(widths[i + 1], suffix_widths[i + 1]) + 1, end_rank);
      suffix = {SuffixCounts::linear, static_cast<int64_t>(peak), peak, 0};
    } else {
      store_increasing_counts(i, max_distance);
    }
    const int64_t half = suffix_widths[i] / 2;
    suffix.total = get_host_view().count_suffixes_up_to(i, half) +
                   get_host_view().count_suffixes_up_to(i, suffix_widths[i] - 1 - half);
  }
  vector_count = least(get_host_view().count_from(0, target), end_rank);
}

void RankingTables::store_increasing_counts(int position, int64_t max_distance) {
  constexpr size_t max_prefix_counts = size_t{1} << 26;
  SuffixCounts& suffix = suffix_counts[position];
  suffix.first = std::ssize(prefix_counts);
  const int64_t last_sum = least(max_distance, suffix_widths[position] / 2);
  for (Uint128 total = 0; suffix.size <= last_sum && suffix.plateau < end_rank; ++suffix.size) {
    const Uint128 count = least(get_host_view().count_from(position + 1, suffix.size), end_rank);
    if (count == suffix.plateau) break;  // the counts are log-concave, so they never increase again
    if (prefix_counts.size() == max_prefix_counts) {
      throw Error("finding these vectors needs more than ", max_prefix_counts,
                  " counts of partial vectors, which is the limit; ",
                  "lower skip or limit, or narrow the ranges of the last elements");
    }
    suffix.plateau = count;
    prefix_counts.push_back(total += count);
  }
}

}  // namespace warpline::vectors
