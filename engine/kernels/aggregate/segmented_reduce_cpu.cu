// Merge-path segmented reduction on the CPU. A tile stays in cache while each fold runs over it.
#include "kernels/aggregate/segmented_reduce.cuh"

namespace warpline::kernels {
namespace {

constexpr int64_t tile_size = 1 << 14;

// find_min_max_masked() reads this many values at a time and masks those past the end, so that a short list causes
// no branch misprediction.
constexpr int window_size = 8;

template <class T>
inline typename Extremes<T>::State find_min_max_masked(const T* values, int32_t count) {
  uint32_t inverted_min = 0, max_key = 0;
  for (int32_t i = 0; i < ((count + window_size - 1) & -window_size); ++i) {
    const uint32_t key = exact_key(values[i]), mask = i < count ? UINT32_MAX : 0;
    inverted_min = greatest(inverted_min, ~key & mask);
    max_key = greatest(max_key, key & mask);
  }
  return {~inverted_min, max_key};
}

template <class Fold>
inline typename Fold::State fold_range(const Fold& fold, const View<typename Fold::Value>& view, int64_t begin,
                                       int64_t end, int64_t origin) {
  using State = typename Fold::State;
  const auto* values = view.values;
  State state = fold.identity();
  int64_t i = begin;
  if (view.valid.words != nullptr) {
    for (; i < end; ++i) {
      if (view.valid[i]) state = fold.add(state, values[i], i - origin);
    }
    return state;
  }
  // The compiler may not reassociate floating-point sums, so long ones use independent accumulators.
  if constexpr (std::is_same_v<State, double>) {
    constexpr int accumulator_count = 8;
    if (end - begin >= 4 * accumulator_count) {
      State accumulators[accumulator_count];
      for (State& accumulator : accumulators) accumulator = fold.identity();
      for (; i + accumulator_count <= end; i += accumulator_count) {
        for (int k = 0; k < accumulator_count; ++k) accumulators[k] = fold.add(accumulators[k], values[i + k], 0);
      }
      for (const State& accumulator : accumulators) state = fold.merge(state, accumulator);
    }
  }
  for (; i < end; ++i) state = fold.add(state, values[i], i - origin);
  return state;
}

template <class Fold>
void fold_tile(const Fold& fold, const View<typename Fold::Value> view, const Tiling& tiling, int64_t tile_index,
               const FoldTask task, int64_t carry_index) {
  using State = typename Fold::State;
  const Tiling::Tile tile = tiling[tile_index];
  const Segments segments = tiling.segments;
  const bool has_carry_in = tiling.find_carry_start_tile(tile_index) < tile_index;
  int64_t origin = segments.begin(tile.first_segment), begin = tile.first_value;
  uint64_t null_mask = 0;
  for (int64_t segment = tile.first_segment; segment < tile.end_segment; ++segment) {
    const int64_t end = segments.end(segment);
    const auto store = [&](const State& state) {
      null_mask |= uint64_t{!store_results(fold, task, segment, state)} << (segment & 63);
    };
    if (has_carry_in && segment == tile.first_segment) {
      get_state_as<State>(tiling.carry_in[carry_index]) = fold_range(fold, view, begin, end, origin);
    } else if (begin == end) {
      store(fold.identity());
    } else if constexpr (std::is_same_v<Fold, Extremes<typename Fold::Value>> &&
                         sizeof(typename Fold::Value) <= 4) {
      const bool can_use_windows =
          end - begin <= 8 * window_size && end + window_size <= segments.size && view.valid.words == nullptr;
      store(can_use_windows ? find_min_max_masked(view.values + begin, static_cast<int32_t>(end - begin))
                            : fold_range(fold, view, begin, end, origin));
    } else {
      store(fold_range(fold, view, begin, end, origin));
    }
    if ((segment & 63) == 63 || segment + 1 == tile.end_segment)
      clear_bits(task.validity, segment & ~int64_t{63}, std::exchange(null_mask, 0));
    origin = begin = end;
  }
  get_state_as<State>(tiling.carry_out[carry_index]) = fold_range(fold, view, begin, tile.end_value, origin);
}

template <class Fold>
void fixup_carries(const Fold& fold, const Tiling& tiling, const FoldTask& task, int64_t first_carry_index) {
  using State = typename Fold::State;
  for (int64_t tile = 1; tile < tiling.count; ++tile) {
    const int64_t start = tiling.find_carry_start_tile(tile);
    if (start == tile) continue;
    State state = fold.identity();
    for (int64_t earlier_tile = start; earlier_tile < tile; ++earlier_tile)
      state = fold.merge(state, get_state_as<State>(tiling.carry_out[first_carry_index + earlier_tile]));
    finish_segment(fold, task, tiling.segments_before[tile],
                   fold.merge(state, get_state_as<State>(tiling.carry_in[first_carry_index + tile])));
  }
}

}  // namespace

void reduce_segments_on_cpu(const Context& context, const Column& lists, const FoldTasks& tasks) {
  const Cpu cpu(context.raw());
  const TilingStorage storage(cpu, lists.segments(), tile_size, tasks.count);
  const Tiling& tiling = storage.tiling;
  const MergePathSearch search{tiling.segments, tile_size};
  cpu.parallel_for(tiling.count + 1, [&](int64_t tile) { storage.get_segments_before()[tile] = search(tile); });
  with_storage(lists.type.kind, [&]<class T>(Tag<T>) {
    const auto for_each_task = [&](auto visit) {
      for (int i = 0; i < tasks.count; ++i) {
        dispatch_fold<T>(tasks.tasks[i].kind,
                         [&](const auto& fold) { visit(fold, tasks.tasks[i], i * tiling.count); });
      }
    };
    cpu.parallel_for(tiling.count, [&](int64_t tile) {
      for_each_task([&](const auto& fold, const FoldTask& task, int64_t first_carry_index) {
        fold_tile(fold, lists.view<T>(), tiling, tile, task, first_carry_index + tile);
      });
    });
    for_each_task([&](const auto& fold, const FoldTask& task, int64_t first_carry_index) {
      fixup_carries(fold, tiling, task, first_carry_index);
    });
  });
}

}  // namespace warpline::kernels
