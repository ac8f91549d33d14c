// Merge-path segmented reduction on the GPU.
//
// A block stages its tile's values and offsets in shared memory once, and runs every fold over them there. A
// subwarp, sized to the tile's mean segment length, folds each segment; the whole warp folds any segment that is
// far longer. Results are written in segment order. A fix-up kernel merges the carry-outs of segments that span
// tiles.
#include <cuda_pipeline.h>

#include "kernels/aggregate/segmented_reduce.cuh"

namespace warpline::kernels {
namespace {

constexpr int block_threads = 128;
constexpr int blocks_per_multiprocessor = 10;
constexpr int tile_bytes = 16384;
constexpr int values_per_lane = 8;          // the minimum mean number of values per subwarp lane
constexpr int max_subwarp_iterations = 40;  // the whole warp folds a segment that needs more
constexpr int fixup_threads = 1024;
constexpr int max_carries_per_thread = 48;

// A segment end takes two bytes of the tile.
template <class T>
constexpr int tile_size = tile_bytes / greatest<int>(sizeof(T), 2);

template <class T>
struct StagedTile {
  const T* values;
  const uint16_t* bounds;  // local segment i spans bounds[i] to bounds[i + 1]
  const uint32_t* valid;   // starts at bit `valid_shift`, or is null
  int valid_shift;
  int value_count;
  int complete_count;  // segments that end in this tile. One open segment follows them
  int64_t first_segment;
  int64_t preceding_length;  // the number of the first segment's values in earlier tiles
};

template <class Fold>
__device__ __forceinline__ typename Fold::State fold_strided(const Fold& fold,
                                                             const StagedTile<typename Fold::Value>& tile,
                                                             int first, int end, int stride, int64_t origin) {
  typename Fold::State state = fold.identity();
  if (tile.valid == nullptr) {
    int i = first;
#pragma unroll 1
    for (; i + 3 * stride < end; i += 4 * stride) {
      WARPLINE_UNROLL
      for (int k = 0; k < 4; ++k) state = fold.add(state, tile.values[i + k * stride], i + k * stride - origin);
    }
    WARPLINE_UNROLL
    for (int k = 0; k < 3; ++k) {
      if (i + k * stride < end) state = fold.add(state, tile.values[i + k * stride], i + k * stride - origin);
    }
  } else {
#pragma unroll 2
    for (int i = first; i < end; i += stride) {
      const int bit = i + tile.valid_shift;
      if (has_slot(tile.valid[bit >> 5], bit & 31)) state = fold.add(state, tile.values[i], i - origin);
    }
  }
  return state;
}

// Reduces each group of `lane_count` adjacent lanes into its first lane.
template <class Fold>
__device__ __forceinline__ typename Fold::State reduce_lanes(const Fold& fold, typename Fold::State state,
                                                             int lane_count) {
#pragma unroll 1
  for (int distance = 1; distance < lane_count; distance *= 2)
    state = fold.merge(state, shuffle_down(state, distance));
  return state;
}

__device__ __forceinline__ void clear_validity(const FoldTask& task, int64_t segment, uint32_t null_mask) {
  if (null_mask != 0) atomicAnd(reinterpret_cast<uint32_t*>(task.validity) + (segment >> 5), ~null_mask);
}

// Assigns a tile's segments to a warp, one per subwarp. If most segments are empty, it finishes those immediately
// and queues the rest, so that no lane idles beside a busy one.
class SegmentScheduler {
 public:
  static constexpr int no_segment = -1;

  template <class T>
  __device__ SegmentScheduler(const StagedTile<T>& tile, int subwarp_bits, uint16_t* queue)
      : is_sparse(tile.value_count < 3 * tile.complete_count),
        queue_(queue),
        step_(block_threads >> subwarp_bits),
        last_(tile.complete_count),
        subwarp_(lane_id() >> subwarp_bits),
        // With one lane per segment, a warp's segments share one validity word.
        next_((warp_id() * warp_size >> subwarp_bits) -
              (subwarp_bits == 0 ? static_cast<int>(tile.first_segment & 31) : 0)) {}

  __device__ bool has_more() const { return next_ <= last_ || queued_count_ > 0; }

  // The whole warp calls `finish_if_empty(local_segment)`.
  template <class Finish>
  __device__ int take_next(Finish finish_if_empty) {
    if (!is_sparse) return advance();
    __syncwarp();
    while (queued_count_ < warp_size && next_ <= last_) {
      const int local_segment = advance();
      const bool is_pending = !finish_if_empty(local_segment) && local_segment != no_segment;
      const uint32_t pending_mask = __ballot_sync(full_warp, is_pending);
      if (is_pending)
        queue_[queued_count_ + __popc(pending_mask & ((1U << lane_id()) - 1))] =
            static_cast<uint16_t>(local_segment);
      queued_count_ += __popc(pending_mask);
    }
    __syncwarp();
    const int count = least(queued_count_, warp_size);
    queued_count_ -= count;
    return lane_id() < count ? queue_[queued_count_ + lane_id()] : no_segment;
  }

  const bool is_sparse;

 private:
  __device__ int advance() {
    const int local_segment = next_ + subwarp_;
    next_ += step_;
    return local_segment >= 0 && local_segment <= last_ ? local_segment : no_segment;
  }

  uint16_t* queue_;
  int step_, last_, subwarp_, next_, queued_count_ = 0;
};

template <class Fold>
__device__ __forceinline__ void fold_tile(const Fold& fold, const StagedTile<typename Fold::Value>& tile,
                                          const FoldTask& task, FoldStateStorage& carry_in,
                                          FoldStateStorage& carry_out, uint16_t* queue) {
  using State = typename Fold::State;
  const int subwarp_bits =
      least(5, greatest(0, 31 - __clz((tile.value_count / (tile.complete_count + 1) + 1) / values_per_lane)));
  const int subwarp_size = 1 << subwarp_bits, subwarp_lane = lane_id() & (subwarp_size - 1);
  const auto clear_warp_validity = [&](int64_t segment, bool is_null) {
    const uint32_t null_mask = __ballot_sync(full_warp, is_null);
    if (is_null && (null_mask & ((1U << lane_id()) - 1)) == 0) clear_validity(task, segment, null_mask);
  };
  const auto finish_if_empty = [&](int local_segment) {
    const bool is_empty = local_segment > 0 && local_segment < tile.complete_count &&
                          tile.bounds[local_segment] == tile.bounds[local_segment + 1];
    clear_warp_validity(
        tile.first_segment + local_segment,
        is_empty && !store_results(fold, task, tile.first_segment + local_segment, fold.identity()));
    return is_empty;
  };

  for (SegmentScheduler scheduler(tile, subwarp_bits, queue); scheduler.has_more();) {
    const int local_segment = scheduler.take_next(finish_if_empty);
    const bool exists = local_segment != SegmentScheduler::no_segment;
    const int begin = exists ? tile.bounds[local_segment] : 0, end = exists ? tile.bounds[local_segment + 1] : 0;
    const int64_t origin = local_segment == 0 ? -tile.preceding_length : begin;
    const bool is_long = subwarp_bits < 5 && end - begin > max_subwarp_iterations << subwarp_bits;
    State state =
        reduce_lanes(fold, fold_strided(fold, tile, begin + subwarp_lane, is_long ? 0 : end, subwarp_size, origin),
                     subwarp_size);

    for (uint32_t pending_mask = __ballot_sync(full_warp, is_long && subwarp_lane == 0); pending_mask != 0;
         pending_mask &= pending_mask - 1) {
      const int owner_lane = __ffs(static_cast<int>(pending_mask)) - 1;
      const State part = fold_strided(fold, tile, shuffle(begin, owner_lane) + lane_id(), shuffle(end, owner_lane),
                                      warp_size, shuffle(origin, owner_lane));
      const State warp_total = shuffle(reduce_lanes(fold, part, warp_size), 0);
      if (lane_id() == owner_lane) state = warp_total;
    }

    const int64_t segment = tile.first_segment + local_segment;
    bool is_null = false;
    if (exists && subwarp_lane == 0) {
      if (local_segment == tile.complete_count) {
        get_state_as<State>(carry_out) = state;
      } else if (local_segment == 0 && tile.preceding_length > 0) {
        get_state_as<State>(carry_in) = state;
      } else {
        is_null = !store_results(fold, task, segment, state);
      }
    }
    if (subwarp_bits == 0 && !scheduler.is_sparse) {
      clear_warp_validity(segment, is_null);
    } else {
      clear_validity(task, segment, uint32_t{is_null} << (segment & 31));
    }
  }
}

template <class Offset>
__device__ __forceinline__ void stage_bounds(const Offset* ends, int count, int64_t first_value, uint16_t* bounds) {
  constexpr int loads_in_flight = 8;
  for (int first = static_cast<int>(threadIdx.x); first < count; first += loads_in_flight * block_threads) {
    Offset loaded[loads_in_flight];
    WARPLINE_UNROLL
    for (int k = 0; k < loads_in_flight; ++k) {
      if (first + k * block_threads < count) loaded[k] = ends[first + k * block_threads];
    }
    WARPLINE_UNROLL
    for (int k = 0; k < loads_in_flight; ++k) {
      if (first + k * block_threads < count)
        bounds[first + k * block_threads] = static_cast<uint16_t>(loaded[k] - first_value);
    }
  }
}

// With `is_lightweight`, only the folds that need few registers are compiled in, which raises occupancy.
template <class T, bool is_lightweight>
__global__ void __launch_bounds__(block_threads,
                                  is_lightweight ? blocks_per_multiprocessor : blocks_per_multiprocessor * 2 / 3)
    reduce_tiles_kernel(View<T> view, const __grid_constant__ Tiling tiling,
                        const __grid_constant__ FoldTasks tasks) {
  constexpr int chunk_bytes = 16;
  __shared__ alignas(chunk_bytes) char storage[tile_bytes + 3 * chunk_bytes];
  __shared__ uint32_t valid[tile_size<T> / 32 + 1];
  __shared__ uint16_t queues[block_threads / warp_size][2 * warp_size];
  const Tiling::Tile tile_range = tiling[blockIdx.x];
  const int value_count = static_cast<int>(tile_range.end_value - tile_range.first_value);
  const int complete_count = static_cast<int>(tile_range.end_segment - tile_range.first_segment);

  // Copies whole aligned chunks, which the memory pool's padding allows.
  const int misalignment_bytes = static_cast<int>(tile_range.first_value * sizeof(T) % chunk_bytes);
  const int staged_bytes =
      ceil_div(misalignment_bytes + value_count * static_cast<int>(sizeof(T)), chunk_bytes) * chunk_bytes;
  const char* source = reinterpret_cast<const char*>(view.values + tile_range.first_value) - misalignment_bytes;
  for (int byte_offset = static_cast<int>(threadIdx.x) * chunk_bytes; byte_offset < staged_bytes;
       byte_offset += block_threads * chunk_bytes) {
    __pipeline_memcpy_async(storage + byte_offset, source + byte_offset, chunk_bytes);
  }
  __pipeline_commit();

  const Indices offsets = tiling.segments.offsets;
  const StagedTile<T> tile{reinterpret_cast<const T*>(storage + misalignment_bytes),
                           reinterpret_cast<const uint16_t*>(storage + staged_bytes),
                           view.valid.words != nullptr ? valid : nullptr,
                           static_cast<int>(tile_range.first_value & 31),
                           value_count,
                           complete_count,
                           tile_range.first_segment,
                           tile_range.first_value - offsets[tile_range.first_segment]};
  auto* bounds = reinterpret_cast<uint16_t*>(storage + staged_bytes);
  if (offsets.wide) {
    stage_bounds(static_cast<const int64_t*>(offsets.data) + tile_range.first_segment + 1, complete_count,
                 tile_range.first_value, bounds + 1);
  } else {
    stage_bounds(static_cast<const int32_t*>(offsets.data) + tile_range.first_segment + 1, complete_count,
                 tile_range.first_value, bounds + 1);
  }
  if (threadIdx.x == 0) {
    bounds[0] = 0;
    bounds[complete_count + 1] = static_cast<uint16_t>(value_count);
  }
  for (int word = static_cast<int>(threadIdx.x);
       tile.valid != nullptr && word * 32 < tile.valid_shift + value_count; word += block_threads) {
    valid[word] = reinterpret_cast<const uint32_t*>(view.valid.words)[(tile_range.first_value >> 5) + word];
  }
  __pipeline_wait_prior(0);
  __syncthreads();

  for (int i = 0; i < tasks.count; ++i) {
    const int64_t carry_index = i * tiling.count + blockIdx.x;
    const auto run_fold = [&](const auto& fold) {
      fold_tile(fold, tile, tasks.tasks[i], tiling.carry_in[carry_index], tiling.carry_out[carry_index],
                queues[warp_id()]);
    };
    if constexpr (is_lightweight) {
      if (tasks.tasks[i].kind == FoldKind::sum) {
        run_fold(Sum<T>{});
      } else {
        run_fold(Extremes<T>{});
      }
    } else {
      dispatch_fold<T>(tasks.tasks[i].kind, run_fold);
    }
  }
}

// One thread per tile merges the carry-outs that precede it. The whole block merges long runs of carry-outs.
template <class Fold>
__device__ void fixup_carries(const Fold& fold, const Tiling& tiling, const FoldTask& task,
                              int64_t first_carry_index, FoldStateStorage* warp_states) {
  using State = typename Fold::State;
  __shared__ uint32_t long_run_masks[fixup_threads / warp_size];
  const auto merge_carries = [&](int64_t first, int64_t end, int stride) {
    State state = fold.identity();
#pragma unroll 4
    for (int64_t part = first; part < end; part += stride)
      state = fold.merge(state, get_state_as<State>(tiling.carry_out[first_carry_index + part]));
    return state;
  };
  const auto finish = [&](int64_t tile, const State& state) {
    finish_segment(fold, task, tiling.segments_before[tile],
                   fold.merge(state, get_state_as<State>(tiling.carry_in[first_carry_index + tile])));
  };

  const int64_t first_tile = int64_t{blockIdx.x} * fixup_threads, thread_tile = first_tile + threadIdx.x;
  const int64_t start = thread_tile < tiling.count ? tiling.find_carry_start_tile(thread_tile) : thread_tile;
  const bool is_long = thread_tile - start > max_carries_per_thread;
  if (start < thread_tile && !is_long) finish(thread_tile, merge_carries(start, thread_tile, 1));
  const uint32_t warp_long_mask = __ballot_sync(full_warp, is_long);
  if (lane_id() == 0) long_run_masks[warp_id()] = warp_long_mask;
  if (__syncthreads_or(is_long) == 0) return;

  for (int warp = 0; warp < fixup_threads / warp_size; ++warp) {
    for (uint32_t pending_mask = long_run_masks[warp]; pending_mask != 0; pending_mask &= pending_mask - 1) {
      const int64_t tile = first_tile + warp * warp_size + __ffs(static_cast<int>(pending_mask)) - 1;
      const State state = reduce_lanes(
          fold, merge_carries(tiling.find_carry_start_tile(tile) + threadIdx.x, tile, fixup_threads), warp_size);
      if (lane_id() == 0) get_state_as<State>(warp_states[warp_id()]) = state;
      __syncthreads();
      if (warp_id() == 0) {
        const State total = reduce_lanes(fold, get_state_as<State>(warp_states[lane_id()]), warp_size);
        if (lane_id() == 0) finish(tile, total);
      }
      __syncthreads();
    }
  }
}

template <class T>
__global__ void __launch_bounds__(fixup_threads)
    fixup_kernel(const __grid_constant__ Tiling tiling, const __grid_constant__ FoldTask task,
                 int64_t first_carry_index) {
  static_assert(fixup_threads == warp_size * warp_size);
  __shared__ FoldStateStorage warp_states[warp_size];
  dispatch_fold<T>(task.kind,
                   [&](const auto& fold) { fixup_carries(fold, tiling, task, first_carry_index, warp_states); });
}

// One thread per search, since each search is a chain of dependent loads.
__global__ void merge_path_partition_kernel(MergePathSearch search, int64_t tile_count, int64_t* segments_before) {
  const int64_t tile = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (tile <= tile_count) segments_before[tile] = search(tile);
}

}  // namespace

void reduce_segments_on_gpu(const Context& context, const Column& lists, const FoldTasks& tasks) {
  const Gpu gpu(context.raw());
  const bool is_lightweight = std::all_of(tasks.tasks, tasks.tasks + tasks.count, [](const FoldTask& task) {
    return task.kind == FoldKind::sum || task.kind == FoldKind::extremes;
  });
  with_storage(lists.type.kind, [&]<class T>(Tag<T>) {
    const TilingStorage storage(gpu, lists.segments(), tile_size<T>, tasks.count);
    const Tiling& tiling = storage.tiling;
    gpu.launch(merge_path_partition_kernel, {ceil_div(tiling.count + 1, block_threads), block_threads},
               MergePathSearch{tiling.segments, tile_size<T>}, tiling.count, storage.get_segments_before());
    gpu.launch(is_lightweight ? reduce_tiles_kernel<T, true> : reduce_tiles_kernel<T, false>,
               {tiling.count, block_threads}, lists.view<T>(), tiling, tasks);
    for (int i = 0; i < tasks.count; ++i) {
      gpu.launch(fixup_kernel<T>, {ceil_div(tiling.count, fixup_threads), fixup_threads}, tiling, tasks.tasks[i],
                 i * tiling.count);
    }
  });
}

}  // namespace warpline::kernels
