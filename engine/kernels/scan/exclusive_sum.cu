// Exclusive prefix sum: CUB's device scan on the GPU, and a blocked reduce-then-scan on the CPU.
#include <cub/device/device_scan.cuh>
#include <numeric>

#include "kernels/devices.cuh"

static_assert(CCCL_VERSION >= 3002000, "an older CCCL, probably nvcc's own, comes first on the include path");

namespace warpline::kernels {
namespace {

void scan_in_place(const Gpu& gpu, int64_t* values, int64_t count) {
  gpu.with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, count, gpu.stream());
  });
}

void scan_in_place(const Cpu& cpu, int64_t* values, int64_t count) {
  const int64_t block_size = cpu.threads() == 1 ? greatest<int64_t>(count, 1) : 1 << 16;
  const int64_t block_count = ceil_div(count, block_size);
  std::vector<int64_t> block_sums(static_cast<size_t>(block_count));
  cpu.parallel_for(block_count - 1, [&](int64_t block) {
    block_sums[block] = std::reduce(values + block * block_size, values + (block + 1) * block_size);
  });
  std::exclusive_scan(block_sums.begin(), block_sums.end(), block_sums.begin(), int64_t{0});
  cpu.parallel_for(block_count, [&](int64_t block) {
    std::exclusive_scan(values + block * block_size, values + least(count, (block + 1) * block_size),
                        values + block * block_size, block_sums[block]);
  });
}

}  // namespace

void exclusive_sum(const Context& context, int64_t* values, int64_t count) {
  dispatch_device(context, [&](const auto& exec) { scan_in_place(exec, values, count); });
}

}  // namespace warpline::kernels
