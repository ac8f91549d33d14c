// Single-pass segmented scan with decoupled look-back, which reads and writes each value once.
//
// A first kernel converts the offsets to a bitmap of head flags. It is parallel over segments, so runs of empty
// segments add no work to any tile. The scan then processes equal tiles of values: each thread reduces a run of
// consecutive values, and its carry-in comes from the warp scan, the block scan and the look-back.
#include <cuda_pipeline.h>

#include "look_back.cuh"
#include "scan.cuh"

namespace segmented_scan {
namespace {

using wl::lane_id;
using wl::warp_id;
using wl::warp_size;

constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_size;
constexpr int vector_bytes = 16;

// Sets the head flag of each segment's first element, or of its last for a reverse scan. A thread processes
// `offsets_per_thread` consecutive offsets, and sets the bits that share a word with one atomic.
constexpr int offsets_per_thread = 8;

template <class Offset>
__global__ void __launch_bounds__(block_threads)
    mark_heads_kernel(const Offset* offsets, int64_t count, int64_t size, int before, uint32_t* head_flags) {
  struct alignas(vector_bytes) OffsetVector {
    Offset offset[offsets_per_thread];
  };
  const int64_t vector_index = int64_t{blockIdx.x} * block_threads + threadIdx.x,
                first = vector_index * offsets_per_thread;
  if (first > count) return;
  const OffsetVector loaded = reinterpret_cast<const OffsetVector*>(offsets)[vector_index];
  Offset word = 0, previous = first > 0 ? offsets[first - 1] : -1;
  uint32_t bits = 0;
  WARPLINE_UNROLL
  for (int i = 0; i < offsets_per_thread; ++i) {
    const Offset element = loaded.offset[i] - before;
    const bool is_duplicate = loaded.offset[i] == previous;
    previous = loaded.offset[i];
    if (first + i > count || element < 0 || element >= size || is_duplicate) continue;
    if (element >> 5 != word && bits != 0) {
      atomicOr(head_flags + word, bits);
      bits = 0;
    }
    word = element >> 5;
    bits |= 1U << (element & 31);
  }
  if (bits != 0) atomicOr(head_flags + word, bits);
}

// 16 bytes of values, or the results for that many values.
template <class T, int count>
struct alignas(vector_bytes) Chunk {
  T item[count];

  __device__ void reverse_if(bool reverse) {
    if (!reverse) return;
    WARPLINE_UNROLL
    for (int i = 0; i < count / 2; ++i) {
      const T temporary = item[i];
      item[i] = item[count - 1 - i];
      item[count - 1 - i] = temporary;
    }
  }
};

// Shared-memory staging of a warp's values, in a blocked arrangement. Global memory is accessed in coalesced
// vectors, and results overwrite the values, which keeps register use low and occupancy high. A reverse scan
// reverses the vectors as they are loaded and stored.
template <class T, class Result>
struct WarpStage {
  static constexpr int items_per_thread = sizeof(Result) <= 4 ? 32 : 16;
  static constexpr int chunk_size = vector_bytes / sizeof(T);
  static constexpr int value_vectors = items_per_thread / chunk_size;
  static constexpr int result_vectors = items_per_thread * sizeof(Result) / vector_bytes;
  static constexpr int stride = result_vectors + 1;  // odd, to avoid bank conflicts
  using Values = Chunk<T, chunk_size>;
  using Results = Chunk<Result, chunk_size>;

  uint4 vectors[warp_size * stride];

  // Values are stored at the end of a lane's region. Wider results are written from its start, and never overwrite
  // unread values.
  __device__ Values get_values(int i) const {
    return *reinterpret_cast<const Values*>(vectors + lane_id() * stride + result_vectors - value_vectors + i);
  }

  __device__ void put_results(int i, Results results, bool reverse) {
    constexpr int vectors_per_chunk = sizeof(Results) / vector_bytes;
    using ResultVector = Chunk<Result, chunk_size / vectors_per_chunk>;
    WARPLINE_UNROLL
    for (int vector_index = 0; vector_index < vectors_per_chunk; ++vector_index) {
      ResultVector packed;
      WARPLINE_UNROLL
      for (int k = 0; k < chunk_size / vectors_per_chunk; ++k)
        packed.item[k] = results.item[vector_index * (chunk_size / vectors_per_chunk) + k];
      packed.reverse_if(reverse);
      *reinterpret_cast<ResultVector*>(vectors + lane_id() * stride + i * vectors_per_chunk + vector_index) =
          packed;
    }
  }

  // `remaining` is the number of elements from the warp's first to the end of the column.
  __device__ void load(const T* source, int64_t remaining, bool reverse) {
    for_each_vector<value_vectors>(remaining, reverse, [&](int vector, int shared_index) {
      __pipeline_memcpy_async(vectors + shared_index + result_vectors - value_vectors,
                              reinterpret_cast<const uint4*>(source) + vector, vector_bytes);
    });
    __pipeline_commit();
  }

  __device__ void wait() const {
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  __device__ void store(Result* target, int64_t remaining, bool reverse) const {
    __syncwarp();
    for_each_vector<result_vectors>(remaining, reverse, [&](int vector, int shared_index) {
      __stcs(reinterpret_cast<uint4*>(target) + vector, vectors[shared_index]);
    });
    __syncwarp();
  }

 private:
  template <int vectors_per_thread, class Transfer>
  static __device__ void for_each_vector(int64_t remaining, bool reverse, Transfer transfer) {
    const int vector_count = wl::ceil_div(
        static_cast<int>(wl::least<int64_t>(wl::greatest<int64_t>(remaining, 0), items_per_thread * warp_size)) *
            vectors_per_thread,
        items_per_thread);
    WARPLINE_UNROLL
    for (int i = 0; i < vectors_per_thread; ++i) {
      const unsigned vector = i * warp_size + lane_id(),
                     mirrored = reverse ? vectors_per_thread * warp_size - 1 - vector : vector;
      if (static_cast<int>(vector) < vector_count)
        transfer(vector, mirrored / vectors_per_thread * stride + mirrored % vectors_per_thread);
    }
  }
};

template <class Fold>
using StageOf = WarpStage<typename Fold::Value, typename Fold::Result>;

template <class Fold>
__global__ void __launch_bounds__(block_threads,
                                  sizeof(typename Fold::State) > 8 || sizeof(typename Fold::Value) < 4 ? 4 : 5)
    scan_kernel(wl::View<typename Fold::Value> view, int64_t size, const uint32_t* head_words, Direction direction,
                ScanTask task, LookBackTree<Fold> tree) {
  using Result = typename Fold::Result;
  using State = typename Fold::State;
  using Stage = StageOf<Fold>;
  constexpr int items_per_thread = Stage::items_per_thread;
  __shared__ Stage stages[block_warps];
  __shared__ SegmentedTotal<Fold> warp_totals[block_warps];
  __shared__ SegmentedTotal<Fold> tile_carry;
  Stage& stage = stages[warp_id()];
  const Fold fold;

  const auto to_memory_order = [&](int index, int count) { return direction.reverse ? count - 1 - index : index; };
  const int64_t tile = to_memory_order(static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x));
  const int64_t warp_first =
      (tile * block_warps + to_memory_order(warp_id(), block_warps)) * warp_size * items_per_thread;
  stage.load(view.values + warp_first, size - warp_first, direction.reverse);
  const int64_t first = warp_first + to_memory_order(lane_id(), warp_size) * items_per_thread;
  const auto in_range_mask = static_cast<uint32_t>(
      wl::low_bits(static_cast<int>(wl::least<int64_t>(wl::greatest<int64_t>(size - first, 0), items_per_thread))));
  const auto load_thread_bits = [&](const uint32_t* words, uint32_t default_bits) {
    const uint32_t bits =
        (in_range_mask != 0 && words != nullptr ? words[first >> 5] >> (first & 31) : default_bits) & in_range_mask;
    return direction.reverse ? __brev(bits) >> (32 - items_per_thread) : bits;
  };
  const uint32_t head_flags = load_thread_bits(head_words, 0);
  const uint32_t valid = load_thread_bits(reinterpret_cast<const uint32_t*>(view.valid.words), ~0U);
  stage.wait();

  State total = fold.identity();
  uint32_t last_segment_mask = valid & (~0U << (31 - __clz(static_cast<int>(head_flags | 1))));
#pragma unroll 2
  for (int chunk_index = 0; chunk_index < Stage::value_vectors;
       ++chunk_index, last_segment_mask >>= Stage::chunk_size) {
    typename Stage::Values values = stage.get_values(chunk_index);
    values.reverse_if(direction.reverse);
    WARPLINE_UNROLL
    for (int i = 0; i < Stage::chunk_size; ++i) {
      if (wl::has_slot(last_segment_mask, i)) total = fold.add(total, values.item[i], 0);
    }
  }
  const SegmentedTotal<Fold> lane_inclusive = scan_warp(SegmentedTotal<Fold>{total, head_flags != 0});
  SegmentedTotal<Fold> lane_exclusive = wl::shuffle_up(lane_inclusive, 1);
  if (lane_id() == 0) lane_exclusive = SegmentedTotal<Fold>::identity();
  if (lane_id() == warp_size - 1) warp_totals[warp_id()] = lane_inclusive;
  __syncthreads();

  SegmentedTotal<Fold> warp_prefix = SegmentedTotal<Fold>::identity();
#pragma unroll 1
  for (int warp = 0; warp < (warp_id() == 0 ? block_warps : warp_id()); ++warp)
    warp_prefix = warp_prefix.combine(warp_totals[warp]);
  if (warp_id() == 0) {
    const SegmentedTotal<Fold> carry =
        tree.publish_and_look_back(blockIdx.x, warp_prefix, (wl::shuffle(head_flags, 0) & 1) == 0);
    if (lane_id() == 0) tile_carry = carry;
    warp_prefix = SegmentedTotal<Fold>::identity();
  }
  __syncthreads();
  const State carry = tile_carry.combine(warp_prefix).combine(lane_exclusive).total;

  const auto write_results = [&](void* target, Result wl::Outcome<Result>::* member) {
    State state = carry;
#pragma unroll 2
    for (int chunk_index = 0; chunk_index < Stage::value_vectors; ++chunk_index) {
      typename Stage::Values values = stage.get_values(chunk_index);
      values.reverse_if(direction.reverse);
      const uint32_t chunk_heads = head_flags >> chunk_index * Stage::chunk_size,
                     chunk_valid = valid >> chunk_index * Stage::chunk_size;
      typename Stage::Results results;
      WARPLINE_UNROLL
      for (int i = 0; i < Stage::chunk_size; ++i) {
        const State before = wl::has_slot(chunk_heads, i) ? fold.identity() : state;
        state = wl::has_slot(chunk_valid, i) ? fold.add(before, values.item[i], 0) : before;
        const wl::Outcome<Result> outcome = fold.finish(direction.exclusive ? before : state);
        results.item[i] = outcome.*member;
        if (!outcome.fits && wl::has_slot(chunk_valid, i))
          task.overflow(first + to_memory_order(chunk_index * Stage::chunk_size + i, items_per_thread));
      }
      stage.put_results(chunk_index, results, direction.reverse);
    }
    stage.store(static_cast<Result*>(target) + warp_first, size - warp_first, direction.reverse);
  };
  if (task.first != nullptr) write_results(task.first, &wl::Outcome<Result>::first);
  if constexpr (std::is_same_v<Fold, wl::Extremes<typename Fold::Value>>) {
    if (task.second == nullptr) return;
    if (task.first != nullptr) {
      stage.load(view.values + warp_first, size - warp_first, direction.reverse);  // served from cache
      stage.wait();
    }
    write_results(task.second, &wl::Outcome<Result>::second);
  }
}

wl::Bitmap mark_heads(const wl::Gpu& gpu, const wl::Segments& lists, bool reverse) {
  if (lists.count == 1) return {};
  const wl::Bitmap head_flags = gpu.filled_bits(lists.size, false);
  const auto launch_kernel = [&]<class Offset>(wl::Tag<Offset>) {
    gpu.launch(mark_heads_kernel<Offset>,
               {wl::ceil_div(lists.count + 1, block_threads * offsets_per_thread), block_threads},
               static_cast<const Offset*>(lists.offsets.data), lists.count, lists.size, reverse ? 1 : 0,
               head_flags.as<uint32_t>());
  };
  if (lists.offsets.wide) {
    launch_kernel(wl::Tag<int64_t>{});
  } else {
    launch_kernel(wl::Tag<int32_t>{});
  }
  return head_flags;
}

}  // namespace

void scan(const wl::Gpu& gpu, const wl::Column& lists, Direction direction, const std::vector<ScanTask>& tasks) {
  const wl::Bitmap head_flags = mark_heads(gpu, lists.segments(), direction.reverse);
  for (const ScanTask& task : tasks) {
    dispatch_fold(lists.type.kind, task.kind, [&]<class Fold>(const Fold&) {
      const int64_t tile_count = wl::ceil_div(lists.size, StageOf<Fold>::items_per_thread * block_threads);
      const wl::Array<uint64_t> tree = gpu.zeros<uint64_t>(LookBackTree<Fold>::get_word_count(tile_count));
      gpu.launch(scan_kernel<Fold>, {tile_count, block_threads}, lists.view<typename Fold::Value>(), lists.size,
                 head_flags.as<const uint32_t>(), direction, task, LookBackTree<Fold>(tree.data(), tile_count));
    });
  }
}

}  // namespace segmented_scan
