// Baselines built from CUB's block scan, scan-by-key, reduce-by-key, segmented reduction and radix sort.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "baselines.hpp"
#include "warpline/gpu.cuh"

namespace warpline::bench::baselines {
namespace {

struct ToMinMax {
  __host__ __device__ float2 operator()(float value) const { return {value, value}; }
};

struct MergeMinMax {
  __device__ float2 operator()(float2 a, float2 b) const { return {fminf(a.x, b.x), fmaxf(a.y, b.y)}; }
};

__global__ void scan_list_kernel(const int32_t* offsets, const int32_t* values, int32_t* sums) {
  constexpr int threads = 128, items = 8;
  using Load = cub::BlockLoad<int32_t, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int32_t, threads>;
  using Store = cub::BlockStore<int32_t, threads, items, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ typename Load::TempStorage load;
  __shared__ typename Scan::TempStorage scan;
  __shared__ typename Store::TempStorage store;
  int32_t carry = 0;
  for (int first = offsets[blockIdx.x], end = offsets[blockIdx.x + 1]; first < end; first += threads * items) {
    int32_t thread_items[items], total = 0;
    Load(load).Load(values + first, thread_items, end - first, 0);
    Scan(scan).InclusiveSum(thread_items, thread_items, total);
    for (int32_t& value : thread_items) value += carry;
    Store(store).Store(sums + first, thread_items, end - first);
    carry += total;
    __syncthreads();
  }
}

struct MarkSegmentHead {
  Segments lists;
  int32_t* keys;

  __device__ void operator()(int64_t row) const {
    if (lists.length(row) > 0) keys[lists.begin(row)] = static_cast<int32_t>(row);
  }
};

Array<int32_t> make_segment_ids(const Gpu& gpu, const Column& lists) {
  const Array<int32_t> keys = gpu.zeros<int32_t>(lists.size);
  gpu.for_each(lists.rows, MarkSegmentHead{lists.segments(), keys.data()});
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, keys.data(), cuda::maximum<>{},
                                          static_cast<int>(lists.size), gpu.stream());
  });
  return keys;
}

template <class T>
Array<T> sum_by_key(const Gpu& gpu, const int32_t* keys, const T* values, int64_t count) {
  const Array<T> sums = gpu.allocate<T>(count);
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys, values, sums.data(), static_cast<int>(count),
                                              cuda::std::equal_to<>{}, gpu.stream());
  });
  return sums;
}

template <class Result, class Values, class Merge>
void fold_by_key(const Gpu& gpu, const int32_t* keys, Values values, Merge merge, int64_t count) {
  const Array<int32_t> unique_keys = gpu.allocate<int32_t>(count), run_count = gpu.allocate<int32_t>(1);
  const Array<Result> results = gpu.allocate<Result>(count);
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, unique_keys.data(), values, results.data(),
                                          run_count.data(), merge, static_cast<int>(count), gpu.stream());
  });
}

auto make_min_max_iterator(const float* values) { return thrust::make_transform_iterator(values, ToMinMax{}); }

template <class Key>
struct SortedPairs {
  Array<Key> keys;
  Array<uint32_t> values;

  SortedPairs(const Gpu& gpu, const Key* input_keys, const void* input_values, int64_t count)
      : keys(gpu.allocate<Key>(count)), values(gpu.allocate<uint32_t>(count)) {
    gpu.with_scratch([&](void* scratch, size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, input_keys, keys.data(),
                                             static_cast<const uint32_t*>(input_values), values.data(),
                                             static_cast<int>(count), 0, 8 * sizeof(Key), gpu.stream());
    });
  }
};

struct GetRowIndex {
  __host__ __device__ uint32_t operator()(int64_t row) const { return static_cast<uint32_t>(row); }
};

struct Gather {
  const uint32_t* order;
  const float* values;

  __host__ __device__ float operator()(int64_t i) const { return values[order[i]]; }
};

struct Scatter {
  const uint32_t* order;
  const float* values;
  float* out;

  __device__ void operator()(int64_t i) const { out[order[i]] = values[i]; }
};

struct PackKeyPair {
  const uint32_t *high, *low;

  explicit PackKeyPair(const Table& table)
      : high(table.columns[0].values.as<uint32_t>()), low(table.columns[1].values.as<uint32_t>()) {}
  __host__ __device__ uint64_t operator()(int64_t row) const { return uint64_t{high[row]} << 32 | low[row]; }
};

struct SearchAndAdd {
  PackKeyPair pack_key;
  const float* input_values;
  const uint64_t* keys;
  const float* values;
  uint32_t count;

  __host__ __device__ float operator()(int64_t row) const {
    const uint64_t key = pack_key(row);
    const uint32_t index = first_where(uint32_t{0}, count, [&](uint32_t i) { return keys[i] >= key; });
    return input_values[row] + (index < count && keys[index] == key ? values[index] : 0);
  }
};

}  // namespace

void scan_per_segment(const Context& context, const Column& lists) {
  Gpu(context.raw())
      .launch(scan_list_kernel, {lists.rows, 128}, lists.offsets.as<const int32_t>(),
              lists.values.as<const int32_t>(), context.allocate<int32_t>(lists.size).data());
}

void scan_by_key(const Context& context, const Column& lists) {
  const Gpu gpu(context.raw());
  sum_by_key(gpu, make_segment_ids(gpu, lists).data(), lists.values.as<const int32_t>(), lists.size);
}

void reduce_per_segment(const Context& context, const Column& lists) {
  const Gpu gpu(context.raw());
  const Array<float2> bounds = gpu.allocate<float2>(lists.rows);
  const int32_t* offsets = lists.offsets.as<int32_t>();
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, make_min_max_iterator(lists.values.as<float>()),
                                              bounds.data(), lists.rows, offsets, offsets + 1, MergeMinMax{},
                                              float2{INFINITY, -INFINITY}, gpu.stream());
  });
}

void reduce_by_key(const Context& context, const Column& lists) {
  const Gpu gpu(context.raw());
  fold_by_key<float2>(gpu, make_segment_ids(gpu, lists).data(), make_min_max_iterator(lists.values.as<float>()),
                      MergeMinMax{}, lists.size);
}

void sort_pairs(const Context& context, const Column& keys, const Column& values) {
  const SortedPairs<int32_t> sorted(Gpu(context.raw()), keys.values.as<int32_t>(), values.values.as<void>(),
                                    keys.rows);
}

void sort_and_reduce(const Context& context, const Column& keys, const Column& values, bool is_min_max) {
  const Gpu gpu(context.raw());
  const SortedPairs<int32_t> sorted(gpu, keys.values.as<int32_t>(), values.values.as<void>(), keys.rows);
  const float* floats = sorted.values.as<float>();
  if (is_min_max) {
    fold_by_key<float2>(gpu, sorted.keys.data(), make_min_max_iterator(floats), MergeMinMax{}, keys.rows);
  } else {
    fold_by_key<float>(gpu, sorted.keys.data(), floats, cuda::std::plus<>{}, keys.rows);
  }
}

void sort_and_scan(const Context& context, const Column& keys, const Column& values) {
  const Gpu gpu(context.raw());
  const SortedPairs<int32_t> sorted(gpu, keys.values.as<int32_t>(), gpu.array(keys.rows, GetRowIndex{}).data(),
                                    keys.rows);
  const Array<float> gathered = gpu.array(keys.rows, Gather{sorted.values.data(), values.values.as<float>()});
  const Array<float> sums = sum_by_key(gpu, sorted.keys.data(), gathered.data(), keys.rows);
  gpu.for_each(keys.rows, Scatter{sorted.values.data(), sums.data(), gathered.data()});
}

void sort_and_search(const Context& context, const Table& input, const Table& lookup) {
  const Gpu gpu(context.raw());
  const SortedPairs<uint64_t> sorted(gpu, gpu.array(lookup.rows, PackKeyPair(lookup)).data(),
                                     lookup.columns[2].values.as<void>(), lookup.rows);
  gpu.array(input.rows, SearchAndAdd{PackKeyPair(input), input.columns[2].values.as<float>(), sorted.keys.data(),
                                     sorted.values.as<float>(), static_cast<uint32_t>(lookup.rows)});
}

}  // namespace warpline::bench::baselines
