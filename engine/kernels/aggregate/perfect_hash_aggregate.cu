// Perfect hash aggregation: grouped reduction without a sort, for keys whose range is small enough to index a table
// directly.
#include "kernels/aggregate/segmented_reduce.cuh"

namespace warpline::kernels {
namespace {

// ---- CPU: one table per chunk of rows, merged in order. The chunks depend only on the size of the data. ----

struct Count {
  using Value = uint32_t;
  using Result = int64_t;
  using State = int64_t;

  State identity() const { return 0; }
  State add(State state, Value, int64_t) const { return state + 1; }
  State merge(State a, State b) const { return a + b; }
  WARPLINE_HD Outcome<int64_t> finish(State state) const { return {state}; }
};

// Finds the first or last row that is added.
struct FirstOrLastRow {
  using Value = uint32_t;
  using Result = int64_t;
  using State = int64_t;

  bool is_last;

  State identity() const { return is_last ? -1 : INT64_MAX; }
  State add(State state, Value, int64_t row) const { return merge(state, row); }
  State merge(State a, State b) const { return is_last ? greatest(a, b) : least(a, b); }
  WARPLINE_HD Outcome<int64_t> finish(State row) const {
    return {.first = row, .valid = row >= 0 && row < INT64_MAX};
  }
};

template <class Fold>
void aggregate_on_cpu(const Cpu& cpu, const Fold& fold, const Column& slots, int64_t slot_count,
                      View<typename Fold::Value> view, const FoldTask& task) {
  using State = typename Fold::State;
  constexpr int64_t max_chunks = 64;
  const int64_t chunk_count =
      std::clamp<int64_t>(slots.rows / greatest<int64_t>(8 * slot_count, 1 << 16), 1, max_chunks);
  const int64_t rows_per_chunk = ceil_div(slots.rows, chunk_count);
  // With few chunks, threads split each chunk by slot range, which preserves the fold order of every slot.
  const int64_t range_count = slot_count < 1 << 16 ? 1 : greatest<int64_t>(1, cpu.threads() / chunk_count);
  const int64_t slots_per_range = ceil_div(slot_count, range_count),
                table_size = ceil_div(slot_count, 16) * 16 + 16;
  const Array<State> tables = cpu.allocate<State>(chunk_count * table_size);

  cpu.parallel_for(chunk_count * range_count, [&](int64_t work_item) {
    const int64_t chunk = work_item / range_count, first_slot = work_item % range_count * slots_per_range,
                  count = least(slots_per_range, slot_count - first_slot);
    State* table = tables.data() + chunk * table_size + first_slot;
    std::fill_n(table, count, fold.identity());
    const uint32_t* row_slots = slots.values.as<uint32_t>();
    const auto values = view;
    const int64_t end = least(slots.rows, (chunk + 1) * rows_per_chunk);
    // The rows in this slot range are first collected in a branch-free selection vector, so that their updates
    // overlap.
    constexpr int64_t block_size = 1024;
    for (int64_t first = chunk * rows_per_chunk; first < end; first += block_size) {
      uint16_t selected_rows[block_size];
      int selected_count = 0;
      for (int64_t row = first; row < least(end, first + block_size); ++row) {
        selected_rows[selected_count] = static_cast<uint16_t>(row - first);
        selected_count += int{static_cast<uint64_t>(row_slots[row] - first_slot) < static_cast<uint64_t>(count)} &
                          int{values.valid[row]};
      }
      for (int i = 0; i < selected_count; ++i) {
        const int64_t row = first + selected_rows[i];
        State& state = table[row_slots[row] - first_slot];
        state = fold.add(state, values[row], row);
      }
    }
  });
  constexpr int64_t slots_per_task = 1 << 12;
  cpu.parallel_for(ceil_div(slot_count, slots_per_task), [&](int64_t work_item) {
    for (int64_t slot = work_item * slots_per_task; slot < least(slot_count, (work_item + 1) * slots_per_task);
         ++slot) {
      State state = tables.data()[slot];
      for (int64_t chunk = 1; chunk < chunk_count; ++chunk)
        state = fold.merge(state, tables.data()[chunk * table_size + slot]);
      finish_segment(fold, task, slot, state);
    }
  });
}

// ---- GPU: atomics, for the folds whose result is independent of order. ----
// Each block caches the first slots that it encounters in shared memory. That covers all slots if there are few,
// and any very frequent one if there are many, which avoids contention on global memory.

constexpr int block_threads = 512;
constexpr int cache_slot_count = 2048;
constexpr uint32_t no_slot = UINT32_MAX;

// The minimum is stored inverted, so both fields only increase and a zeroed table is empty.
template <class T>
struct AtomicExtremes {
  using Key = OrderKey<T>;
  struct alignas(2 * sizeof(Key)) Accumulator {
    Key inverted_min, max_key;
  };
  using CachedAccumulator = Accumulator;

  View<T> view;

  __device__ Accumulator load(int64_t row) const { return {~exact_key(view[row]), exact_key(view[row])}; }
  static __device__ void update(Accumulator* accumulator, Accumulator observed, Accumulator candidate) {
    using Word = detail::AtomicWord<Key>;
    if (candidate.inverted_min > observed.inverted_min)
      atomicMax(reinterpret_cast<Word*>(&accumulator->inverted_min), candidate.inverted_min);
    if (candidate.max_key > observed.max_key)
      atomicMax(reinterpret_cast<Word*>(&accumulator->max_key), candidate.max_key);
  }
  // A stale read costs at most one redundant atomic.
  static __device__ Accumulator load_unsynchronized(const Accumulator* accumulator) { return *accumulator; }
  static __device__ void update_cached(Accumulator* accumulator, Accumulator candidate) {
    update(accumulator, {}, candidate);
  }
};

struct AtomicCount {
  using Accumulator = uint64_t;
  using CachedAccumulator = uint32_t;

  struct {
    Bits valid;
  } view;

  __device__ CachedAccumulator load(int64_t) const { return 1; }
  static __device__ void update(Accumulator* accumulator, CachedAccumulator, CachedAccumulator candidate) {
    atomic_add(accumulator, candidate);
  }
  static __device__ CachedAccumulator load_unsynchronized(const Accumulator*) { return 0; }
  static __device__ void update_cached(CachedAccumulator* accumulator, CachedAccumulator candidate) {
    atomicAdd(accumulator, candidate);
  }
};

template <class Op>
__global__ void __launch_bounds__(block_threads)
    aggregate_slots_kernel(Op op, const uint32_t* row_slots, int64_t rows, typename Op::Accumulator* table) {
  using CachedAccumulator = typename Op::CachedAccumulator;
  __shared__ uint32_t cache_tags[cache_slot_count];
  __shared__ CachedAccumulator cache[cache_slot_count];
  constexpr int64_t block_rows = int64_t{block_threads} * GpuBatch::size;
  const int64_t first_row = blockIdx.x * block_rows;
  for (int i = static_cast<int>(threadIdx.x); i < cache_slot_count; i += block_threads) {
    cache_tags[i] = no_slot;
    cache[i] = {};
  }
  __syncthreads();
  for (int64_t row = first_row + threadIdx.x; row < least(rows, first_row + block_rows); row += block_threads) {
    atomicCAS(&cache_tags[row_slots[row] % cache_slot_count], no_slot, row_slots[row]);
  }
  __syncthreads();

  for (int64_t first = first_row + warp_id() * GpuBatch::warp_rows; first < rows; first += gridDim.x * block_rows) {
    const GpuBatch batch(first, rows);
    uint32_t slots[GpuBatch::size] = {};
    CachedAccumulator values[GpuBatch::size] = {}, observed[GpuBatch::size] = {};
    batch.each([&](int i, int64_t row) {
      slots[i] = __ldcs(row_slots + row);
      values[i] = op.load(row);
    });
    const GpuBatch::Mask valid = batch.load(op.view.valid);
    GpuBatch::Mask cached = 0;
    batch.each([&](int i, int64_t) {
      cached |= GpuBatch::bit(i, cache_tags[slots[i] % cache_slot_count] == slots[i]);
      if (!has_slot(cached, i)) observed[i] = Op::load_unsynchronized(table + slots[i]);
    });
    batch.each([&](int i, int64_t) {
      if (!has_slot(valid, i)) return;
      if (has_slot(cached, i)) {
        Op::update_cached(cache + slots[i] % cache_slot_count, values[i]);
      } else {
        Op::update(table + slots[i], observed[i], values[i]);
      }
    });
  }
  __syncthreads();
  for (int i = static_cast<int>(threadIdx.x); i < cache_slot_count; i += block_threads) {
    if (cache_tags[i] != no_slot)
      Op::update(table + cache_tags[i], Op::load_unsynchronized(table + cache_tags[i]), cache[i]);
  }
}

template <class Op>
Array<typename Op::Accumulator> aggregate_on_gpu(const Gpu& gpu, const Op& op, const Column& slots,
                                                 int64_t slot_count) {
  const auto table = gpu.zeros<typename Op::Accumulator>(slot_count);
  const int64_t block_count =
      least<int64_t>(ceil_div(slots.rows, block_threads * GpuBatch::size), 6 * gpu.multiprocessors());
  gpu.launch(aggregate_slots_kernel<Op>, {block_count, block_threads}, op, slots.values.as<const uint32_t>(),
             slots.rows, table.data());
  return table;
}

template <class T>
struct FinishExtremes {
  const typename AtomicExtremes<T>::Accumulator* table;
  FoldTask task;

  __device__ void operator()(const GpuBatch& batch) const {
    GpuBatch::Mask valid = 0;
    batch.each([&](int i, int64_t slot) {
      const auto accumulator = table[slot];
      valid |= GpuBatch::bit(i, ~accumulator.inverted_min <= accumulator.max_key);
      if (task.first != nullptr) static_cast<T*>(task.first)[slot] = from_key<T>(~accumulator.inverted_min);
      if (task.second != nullptr) static_cast<T*>(task.second)[slot] = from_key<T>(accumulator.max_key);
    });
    batch.store(task.validity, valid);
  }
};

}  // namespace

void aggregate_by_slot(const Context& context, const Column& slots, int64_t slot_count, const Column& values,
                       const FoldTasks& tasks) {
  with_storage(values.type.kind, [&]<class T>(Tag<T>) {
    for (const FoldTask& task : std::span(tasks.tasks, static_cast<size_t>(tasks.count))) {
      if (context.on_gpu()) {
        const Gpu gpu(context.raw());
        const auto table = aggregate_on_gpu(gpu, AtomicExtremes<T>{values.view<T>()}, slots, slot_count);
        gpu.for_each_batch(slot_count, FinishExtremes<T>{table.data(), task});
      } else {
        dispatch_fold<T>(task.kind, [&](const auto& fold) {
          aggregate_on_cpu(Cpu(context.raw()), fold, slots, slot_count, values.view<T>(), task);
        });
      }
    }
  });
}

Column count_by_slot(const Context& context, const Column& slots, int64_t slot_count, Bits row_mask) {
  if (context.on_gpu())
    return {Kind::int64, slot_count,
            aggregate_on_gpu(Gpu(context.raw()), AtomicCount{{row_mask}}, slots, slot_count)};
  const Array<int64_t> counts = context.allocate<int64_t>(slot_count);
  aggregate_on_cpu(Cpu(context.raw()), Count{}, slots, slot_count, {slots.values.as<uint32_t>(), row_mask},
                   {.first = counts.data()});
  return {Kind::int64, slot_count, counts};
}

Column find_first_or_last_row_by_slot(const Context& context, const Column& slots, int64_t slot_count,
                                      Bits row_mask, bool is_last) {
  const Array<int64_t> rows = context.allocate<int64_t>(slot_count);
  const Bitmap found = context.filled_bits(slot_count, true);
  aggregate_on_cpu(Cpu(context.raw()), FirstOrLastRow{is_last}, slots, slot_count,
                   {slots.values.as<uint32_t>(), row_mask}, {.first = rows.data(), .validity = found.data()});
  return {Kind::int64, slot_count, rows, found};
}

}  // namespace warpline::kernels
