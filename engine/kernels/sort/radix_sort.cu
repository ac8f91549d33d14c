// Stable sort of packed keys: CUB's LSD radix sort on the GPU, and Thrust's stable sort with the TBB backend on the
// CPU.
#include <thrust/sort.h>
#include <thrust/system/tbb/execution_policy.h>

#include <cub/device/device_radix_sort.cuh>
#include <map>
#include <mutex>

#include "kernels/devices.cuh"
#include "kernels/sort/radix_sort.hpp"

namespace warpline::kernels {
namespace {

// Allocates Thrust's temporary storage from the memory pool.
class ThrustAllocator {
 public:
  using value_type = char;

  explicit ThrustAllocator(const Context& context) : context_(context) {}

  char* allocate(std::ptrdiff_t bytes) {
    Array<char> block = context_.allocate<char>(bytes);
    const std::lock_guard lock(mutex_);
    return blocks_.emplace(block.data(), block).first->first;
  }
  void deallocate(char* data, size_t) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(data);
  }

 private:
  Context context_;
  std::mutex mutex_;
  std::map<char*, Buffer> blocks_;
};

template <class T>
T* copy_values(const Cpu& cpu, Column& column) {
  const Array<T> copy = cpu.allocate<T>(column.rows);
  cpu.copy(copy.data(), column.values.as<T>(), column.rows);
  column.values = copy;
  return copy.data();
}

template <class Word>
void sort(const Cpu& cpu, Column& words, int) {
  Word* keys = copy_values<Word>(cpu, words);
  ThrustAllocator allocator(cpu);
  thrust::stable_sort(thrust::tbb::par(allocator), keys, keys + words.rows);
}

template <class Word, class Value>
void sort(const Cpu& cpu, Column& words, int, Column& payload) {
  Word* keys = copy_values<Word>(cpu, words);
  ThrustAllocator allocator(cpu);
  thrust::stable_sort_by_key(thrust::tbb::par(allocator), keys, keys + words.rows,
                             copy_values<Value>(cpu, payload));
}

template <class Word>
void sort(const Gpu& gpu, Column& words, int bits) {
  const Array<Word> keys = gpu.allocate<Word>(words.rows);
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, words.values.as<const Word>(), keys.data(), words.rows, 0,
                                          bits, gpu.stream());
  });
  words.values = keys;
}

template <class Word, class Value>
void sort(const Gpu& gpu, Column& words, int bits, Column& payload) {
  const Array<Word> keys = gpu.allocate<Word>(words.rows);
  const Array<Value> values = gpu.allocate<Value>(words.rows);
  const auto sort_pairs = [&](auto rows) {
    gpu.with_scratch([&](void* scratch, size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, words.values.as<const Word>(), keys.data(),
                                             payload.values.as<const Value>(), values.data(), rows, 0, bits,
                                             gpu.stream());
    });
  };
  // CUB is faster with 32-bit counts. Only the most common key and value types are worth compiling twice.
  using SmallCount = std::conditional_t<sizeof(Word) + sizeof(Value) == 8, int32_t, int64_t>;
  if (words.rows <= INT32_MAX) {
    sort_pairs(static_cast<SmallCount>(words.rows));
  } else {
    sort_pairs(words.rows);
  }
  words.values = keys;
  payload.values = values;
}

}  // namespace

void radix_sort(const Context& context, Column& words, int bits, Column& payload) {
  if (bits == 0 || words.rows < 2) return;
  const auto sort_as_type = [&]<class Word>(Tag<Word>) {
    dispatch_device(context, [&](const auto& exec) {
      if (payload.is_pruned()) {
        sort<Word>(exec, words, bits);
      } else if (payload.type.width() == 4) {
        sort<Word, uint32_t>(exec, words, bits, payload);
      } else {
        sort<Word, uint64_t>(exec, words, bits, payload);
      }
    });
  };
  if (words.type.width() == 4) {
    sort_as_type(Tag<uint32_t>{});
  } else {
    sort_as_type(Tag<uint64_t>{});
  }
}

}  // namespace warpline::kernels
