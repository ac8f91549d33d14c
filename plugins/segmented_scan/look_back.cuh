// Deterministic decoupled look-back: computes a tile's carry-in in an order that does not depend on timing.
//
// The standard decoupled look-back combines whichever aggregates its predecessors have published, so floating-point
// rounding varies between runs. Here the aggregates form a 32-ary tree: the last tile under each node publishes
// that node's aggregate, and a tile combines its preceding siblings at each level. No aggregate depends on a carry,
// so there is no serial dependency chain, and a look-back stops at the first segment head.
#pragma once

#include <warpline/gpu.cuh>

namespace segmented_scan {

// The element of a segmented scan: the total of a range of values since its last segment head, and whether it has a
// head.
template <class Fold>
struct SegmentedTotal {
  typename Fold::State total;
  bool has_head;

  static __device__ SegmentedTotal identity() { return {Fold().identity(), false}; }
  __device__ SegmentedTotal combine(const SegmentedTotal& next) const {
    return {next.has_head ? next.total : Fold().merge(total, next.total), has_head || next.has_head};
  }
};

// Inclusive segmented warp scan (Kogge-Stone).
template <class Fold>
__device__ __forceinline__ SegmentedTotal<Fold> scan_warp(SegmentedTotal<Fold> value) {
  const uint32_t head_lanes =
      __ballot_sync(warpline::full_warp, value.has_head) & (0xFFFFFFFFU >> (31 - warpline::lane_id()));
  const int max_distance = warpline::lane_id() - (31 - __clz(static_cast<int>(head_lanes | 1)));
  WARPLINE_UNROLL
  for (int distance = 1; distance < warpline::warp_size; distance *= 2) {
    const typename Fold::State preceding = warpline::shuffle_up(value.total, distance);
    if (distance <= max_distance) value.total = Fold().merge(preceding, value.total);
  }
  return {value.total, head_lanes != 0};
}

template <class Fold>
class LookBackTree {
 public:
  using Payload = warpline::Words<typename Fold::State>;
  static constexpr int level_bits = 5;

  // Returns the number of words, which must be zero-initialized, in a tree over `tile_count` tiles.
  static int64_t get_word_count(int64_t tile_count) { return (tile_count + tile_count / 16 + 8) * Payload::count; }

  LookBackTree(uint64_t* words, int64_t tile_count)
      : words_(words), tile_count_(static_cast<uint32_t>(tile_count)) {}

  // Called by one full warp for each tile. Like CUB, it relies on blocks being scheduled in index order.
  __device__ SegmentedTotal<Fold> publish_and_look_back(uint32_t tile, SegmentedTotal<Fold> aggregate,
                                                        bool needs_carry) const {
    const int lane = warpline::lane_id();
    SegmentedTotal<Fold> carry = SegmentedTotal<Fold>::identity();
    bool publishes = true;
    int64_t level_start = 0;
    for (uint32_t node = tile, node_count = tile_count_;;
         level_start += node_count, node >>= level_bits, node_count = (node_count >> level_bits) + 1) {
      if (publishes && lane == 0) publish(level_start + node, aggregate);
      const int sibling_count = static_cast<int>(node % warpline::warp_size);
      publishes = publishes && sibling_count == warpline::warp_size - 1;
      const bool is_carry_incomplete = needs_carry && !carry.has_head;
      if (node == 0 || !(is_carry_incomplete || publishes)) return carry;
      if (sibling_count == 0 || (!is_carry_incomplete && aggregate.has_head)) continue;
      const SegmentedTotal<Fold> preceding = fold_siblings(level_start + node - sibling_count, sibling_count);
      aggregate = preceding.combine(aggregate);
      carry = preceding.combine(carry);
    }
  }

 private:
  static constexpr uint64_t ready_flag = uint64_t{1} << 32, head_flag = uint64_t{1} << 33;

  // Every word has its own ready flag, so no memory fence is needed.
  __device__ void publish(int64_t node, const SegmentedTotal<Fold>& value) const {
    const Payload payload(value.total);
    WARPLINE_UNROLL
    for (int i = 0; i < Payload::count; ++i)
      static_cast<volatile uint64_t*>(words_)[node * Payload::count + i] =
          payload.word[i] | ready_flag | (value.has_head ? head_flag : 0);
  }

  // Waits only for the siblings from the last one that has a segment head.
  __device__ SegmentedTotal<Fold> fold_siblings(int64_t first, int count) const {
    const int lane = warpline::lane_id();
    Payload payload;
    uint64_t flags = lane < count ? 0 : ready_flag;
    for (;;) {
      if ((flags & ready_flag) == 0) {
        flags = ready_flag | head_flag;
        WARPLINE_UNROLL
        for (int i = 0; i < Payload::count; ++i) {
          const uint64_t word = static_cast<const volatile uint64_t*>(words_)[(first + lane) * Payload::count + i];
          payload.word[i] = static_cast<uint32_t>(word);
          flags &= word;
        }
      }
      const uint32_t pending_lanes = __ballot_sync(warpline::full_warp, (flags & ready_flag) == 0);
      if (pending_lanes == 0 || pending_lanes < __ballot_sync(warpline::full_warp, (flags & head_flag) != 0)) break;
    }
    const SegmentedTotal<Fold> scanned = scan_warp(SegmentedTotal<Fold>{payload.value(), (flags & head_flag) != 0});
    return warpline::shuffle(scanned, count - 1);
  }

  uint64_t* words_;
  uint32_t tile_count_;
};

}  // namespace segmented_scan
