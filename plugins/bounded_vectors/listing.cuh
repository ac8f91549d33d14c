// Parallel lexicographic enumeration in runs: a thread group unranks the first vector of its run and computes
// successors for the rest, which amortizes unranking. On the CPU a group is one thread. On the GPU the group is
// chosen so that stores coalesce: a warp for long vectors, and for short vectors one thread, whose run is staged in
// shared memory.
#pragma once

#include <numeric>
#include <optional>

#include "ranking.hpp"
#include "warpline/cpu.hpp"
#include "warpline/gpu.cuh"

namespace warpline::vectors {

// Stores that fill whole sectors of device memory are about twice as fast as those that do not.
inline constexpr int sector_elements = 32 / sizeof(int64_t);

struct ThreadGroup {
  template <class Vector, class F>
  WARPLINE_HD void fill(const Vector& vector, int begin, int end, F value_at) const {
    for (int i = begin; i < end; ++i) vector.set(i, value_at(i));
  }
  // Returns `end` if no index matches.
  template <class Predicate>
  WARPLINE_HD int find_first(int begin, int end, Predicate predicate) const {
    while (begin < end && !predicate(begin)) ++begin;
    return begin;
  }
  // Some index below `end` must match.
  template <class Predicate>
  WARPLINE_HD int find_last(int end, Predicate predicate) const {
    while (!predicate(end - 1)) --end;
    return end - 1;
  }
};

struct WarpGroup {
  template <class Vector, class F>
  __device__ void fill(const Vector& vector, int begin, int end, F value_at) const {
    if (begin == end) return;
    constexpr int unroll_factor = 2;  // deferring the stores lets the loads overlap
    const auto sector_offset =
        static_cast<int>(reinterpret_cast<uintptr_t>(vector.elements + begin) / sizeof(int64_t) % sector_elements);
    for (int chunk = begin - sector_offset; chunk < end; chunk += unroll_factor * warp_size) {
      const int first = chunk + lane_id();
      int64_t values[unroll_factor];
      WARPLINE_UNROLL
      for (int k = 0; k < unroll_factor; ++k)
        values[k] = value_at(greatest(least(first + k * warp_size, end - 1), begin));
      __syncwarp();
      WARPLINE_UNROLL
      for (int k = 0; k < unroll_factor; ++k) {
        if (const int i = first + k * warp_size; i >= begin && i < end) vector.set(i, values[k]);
      }
    }
    __syncwarp();
  }
  template <class Predicate>
  __device__ int find_first(int begin, int end, Predicate predicate) const {
    for (;; begin += warp_size) {
      const int i = begin + lane_id();
      if (const unsigned found = __ballot_sync(full_warp, i >= end || predicate(i)))
        return begin + lowest_one(found);
    }
  }
  template <class Predicate>
  __device__ int find_last(int end, Predicate predicate) const {
    for (;; end -= warp_size) {
      const int i = end - 1 - lane_id();
      if (const unsigned found = __ballot_sync(full_warp, i >= 0 && predicate(i)))
        return end - 1 - lowest_one(found);
    }
  }
};

// A vector in the output column. Accessors subtract and add `mins`.
struct OutputVector {
  int64_t* elements;
  const int64_t* mins;

  WARPLINE_HD int64_t operator[](int i) const { return elements[i] - mins[i]; }
  WARPLINE_HD void set(int i, int64_t value) const { elements[i] = value + mins[i]; }
};

// A vector with its minimums subtracted, in the narrowest element type that fits.
template <class T>
struct PackedVector {
  T* elements;

  WARPLINE_HD int64_t operator[](int i) const { return static_cast<int64_t>(elements[i]); }
  WARPLINE_HD void set(int i, int64_t value) const { elements[i] = static_cast<T>(value); }
};

// Consecutive vectors and their output address.
struct Slice {
  Uint128 first_rank;
  int64_t rows;
  int64_t* elements;
  const int64_t* mins;

  // Returns an empty slice if `index` is past the end.
  WARPLINE_HD Slice get_run(int64_t index, int64_t run_rows, int length) const {
    const int64_t first = least(index * run_rows, rows);
    return {first_rank + static_cast<uint64_t>(first), least(run_rows, rows - first), elements + first * length,
            mins};
  }
};

// Given the first of `rows` adjacent vectors, writes the others.
template <class Group, class Vector>
WARPLINE_HD void write_successors(const Group& group, const Ranking& ranking, Vector vector, int64_t rows) {
  for (int64_t row = 1; row < rows; ++row) {
    const Vector previous = vector;
    vector.elements += ranking.length;
    ranking.advance(group, previous, vector);
  }
}

inline void write_vectors(const Cpu& cpu, const Ranking& ranking, const Slice& slice, int64_t /*max_width*/) {
  constexpr int64_t task_elements = 1 << 16, min_run_rows = 16;
  const int64_t run_rows = greatest(task_elements / ranking.length, min_run_rows);
  cpu.parallel_for(ceil_div(slice.rows, run_rows), [&](int64_t task) {
    const Slice run = slice.get_run(task, run_rows, ranking.length);
    const OutputVector first{run.elements, run.mins};
    ranking.unrank(ThreadGroup{}, run.first_rank, first);
    write_successors(ThreadGroup{}, Ranking(ranking), first, run.rows);
  });
}

inline constexpr int listing_warps = 4;
inline constexpr int listing_threads = listing_warps * warp_size;

// One warp per run. Each vector is computed from its predecessor in global memory.
__global__ void __launch_bounds__(listing_threads)
    write_vectors_global_kernel(Ranking ranking, Slice slice, int64_t run_rows) {
  const Slice run = slice.get_run(int64_t{blockIdx.x} * listing_warps + warp_id(), run_rows, ranking.length);
  const OutputVector first{run.elements, run.mins};
  if (run.rows > 0) ranking.unrank(WarpGroup{}, run.first_rank, first);
  write_successors(WarpGroup{}, ranking, first, run.rows);
}

// The warp's current vector stays in shared memory, which avoids reading it back from global memory.
template <class T>
__global__ void __launch_bounds__(listing_threads)
    write_vectors_per_warp_kernel(Ranking ranking, Slice slice, int64_t run_rows) {
  extern __shared__ uint64_t shared_vectors[];
  const int length = ranking.length;
  const Slice run = slice.get_run(int64_t{blockIdx.x} * listing_warps + warp_id(), run_rows, length);
  const PackedVector<T> current{reinterpret_cast<T*>(shared_vectors) + warp_id() * length};
  if (run.rows > 0) ranking.unrank(WarpGroup{}, run.first_rank, current);
  for (int64_t row = 0; row < run.rows; ++row) {
    if (row > 0) ranking.advance(WarpGroup{}, current, current);
    WarpGroup{}.fill(OutputVector{run.elements + row * length, run.mins}, 0, length,
                     [&](int i) { return current[i]; });
  }
}

// A thread stages its run in shared memory as `rounds` tiles of `rows` vectors.
struct StagingLayout {
  int rounds;
  int rows;
  int bytes;  // stride between the tiles of consecutive threads
};

template <class T>
__global__ void __launch_bounds__(listing_threads, 6)
    write_vectors_per_thread_kernel(Ranking ranking, Slice slice, StagingLayout layout) {
  extern __shared__ uint64_t shared_tiles[];
  const int tile_stride = layout.bytes / static_cast<int>(sizeof(T));
  T* tiles = reinterpret_cast<T*>(shared_tiles) + warp_id() * warp_size * tile_stride;
  const int length = ranking.length, tile_rows = layout.rows, run_rows = layout.rounds * tile_rows;
  const Slice warp_run =
      slice.get_run(int64_t{blockIdx.x} * listing_warps + warp_id(), int64_t{run_rows} * warp_size, length);
  const Slice thread_run = warp_run.get_run(lane_id(), run_rows, length);
  const int tile_size = tile_rows * length, run_size = run_rows * length,
            size = static_cast<int>(warp_run.rows) * length;
  const PackedVector<T> first{tiles + lane_id() * tile_stride}, last{first.elements + tile_size - length};

  if (thread_run.rows > 0) ranking.unrank(ThreadGroup{}, thread_run.first_rank, first);
  for (int round = 0; round < layout.rounds; ++round) {
    const int rows = least(tile_rows, static_cast<int>(thread_run.rows) - round * tile_rows);
    if (round > 0 && rows > 0) ranking.advance(ThreadGroup{}, last, first);
    write_successors(ThreadGroup{}, ranking, first, rows);
    __syncwarp();
    // A lane copies the same offset of all 32 tiles, so it needs only one position's minimum.
    for (int offset = lane_id(); offset < tile_size; offset += warp_size) {
      const int64_t min = slice.mins[offset % length];
#pragma unroll 8
      for (int lane = 0; lane < warp_size; ++lane) {
        const int element = lane * run_size + round * tile_size + offset;
        if (element < size)
          warp_run.elements[element] = min + static_cast<int64_t>(tiles[lane * tile_stride + offset]);
      }
    }
    __syncwarp();
  }
}

// Returns nullopt if vectors of this size are better written by a warp.
inline std::optional<StagingLayout> choose_staging_layout(int length, int element_bytes) {
  constexpr int preferred_tile_bytes = 240;
  constexpr int max_tile_bytes = 512;  // more would lower occupancy too far
  constexpr int max_unaligned_length = 96;
  constexpr int run_rows_per_byte = 32;  // wider elements take longer to unrank
  const int vector_bytes = length * element_bytes;
  const int row_alignment = sector_elements / std::gcd(length, sector_elements);
  int rows = greatest(preferred_tile_bytes / vector_bytes / row_alignment, 1) * row_alignment;
  if (rows * vector_bytes > max_tile_bytes)
    rows = length <= max_unaligned_length ? max_tile_bytes / vector_bytes : 0;
  if (rows == 0) return std::nullopt;
  // A stride of an odd number of words avoids bank conflicts between the threads' tiles.
  const int word_bytes = greatest(element_bytes, 4);
  return StagingLayout{ceil_div(run_rows_per_byte * element_bytes, rows), rows,
                       (ceil_div(rows * vector_bytes, word_bytes) | 1) * word_bytes};
}

inline void write_vectors(const Gpu& gpu, const Ranking& ranking, const Slice& slice, int64_t max_width) {
  const int element_bytes = max_width <= UINT8_MAX    ? 1
                            : max_width <= UINT16_MAX ? 2
                            : max_width <= UINT32_MAX ? 4
                                                      : 8;
  if (const std::optional<StagingLayout> layout = choose_staging_layout(ranking.length, element_bytes)) {
    const Grid grid{ceil_div(slice.rows, layout->rounds * layout->rows * listing_threads), listing_threads,
                    static_cast<size_t>(listing_threads) * layout->bytes};
    with_width(element_bytes, [&]<class T>(Tag<T>) {
      gpu.launch(write_vectors_per_thread_kernel<T>, grid, ranking, slice, *layout);
    });
    return;
  }
  // Uses the longest runs that still fill the device.
  const auto launch = [&](auto kernel, size_t shared_bytes) {
    int resident_blocks = 0;
    check_cuda(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_blocks, kernel, listing_threads, shared_bytes));
    const int64_t run_rows = ceil_div(slice.rows, int64_t{resident_blocks} * gpu.multiprocessors() * listing_warps);
    gpu.launch(kernel, {ceil_div(slice.rows, run_rows * listing_warps), listing_threads, shared_bytes}, ranking,
               slice, run_rows);
  };
  const int64_t shared_bytes = int64_t{listing_warps} * ranking.length * element_bytes;
  if (shared_bytes > gpu.attribute(cudaDevAttrMaxSharedMemoryPerBlock)) {
    launch(write_vectors_global_kernel, 0);
    return;
  }
  with_width(element_bytes,
             [&]<class T>(Tag<T>) { launch(write_vectors_per_warp_kernel<T>, static_cast<size_t>(shared_bytes)); });
}

// Returns the elements of `rows` vectors, starting at `first_rank`.
template <class Exec>
Array<int64_t> list_vectors(const Exec& exec, const RankingTables& tables, const std::vector<int64_t>& mins,
                            Uint128 first_rank, int64_t rows) {
  Array<int64_t> elements = exec.template allocate<int64_t>(rows * std::ssize(mins));
  if (elements.size() == 0) return elements;
  std::vector<Buffer> buffers;
  const auto upload = [&]<class T>(const std::vector<T>& values) {
    return buffers.emplace_back(exec.upload(values)).template as<T>();
  };
  const Ranking ranking{upload(tables.widths),
                        upload(tables.suffix_widths),
                        upload(tables.suffix_counts),
                        upload(tables.prefix_counts),
                        static_cast<int>(mins.size()),
                        tables.target,
                        tables.end_rank};
  write_vectors(exec, ranking, {first_rank, rows, elements.data(), upload(mins)}, std::ranges::max(tables.widths));
  return elements;
}

}  // namespace warpline::vectors
