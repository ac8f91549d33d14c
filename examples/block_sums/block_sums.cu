// A plugin with a hand-written kernel. Its run() takes a Gpu, so the plan knows that it needs one.
#include <cub/warp/warp_reduce.cuh>
#include <warpline/plugin.hpp>

namespace {

__global__ void sum_blocks(wl::View<double> values, int64_t rows, int64_t size, double* sums) {
  using Reduce = cub::WarpReduce<double>;
  __shared__ Reduce::TempStorage scratch[wl::warp_size];
  __shared__ double warp_sums[wl::warp_size];
  const int64_t first = blockIdx.x * size, count = wl::least(size, rows - first);
  double sum = 0;
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) sum += values.valid[first + i] ? values[first + i] : 0;
  sum = Reduce(scratch[wl::warp_id()]).Sum(sum);
  if (wl::lane_id() == 0) warp_sums[wl::warp_id()] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (unsigned warp = 1; warp < blockDim.x / wl::warp_size; ++warp) sum += warp_sums[warp];
  sums[blockIdx.x] = sum;
}

struct BlockSums {
  wl::Formula of;
  int64_t size = 0;
  int threads = 256;
  wl::Expression values;

  void declare(wl::Declaration& d) {
    d.summary("Adds up each block of so many rows");
    d.required("of", of, "The numbers");
    d.required("size", size, "The rows in a block", wl::at_least(1));
    d.optional("threads", threads, "The threads for each block. The GPU refuses more than it has", wl::at_least(1));
    d.example("of: price * quantity\nsize: 1000");
  }

  wl::Schema plan(wl::Plan& plan) {
    values = plan.convert(of, plan.expression(of), wl::Kind::float64);
    if (values.type().is_list) throw wl::JobError(of, "'", values.str(), "' is a list");
    if (threads % wl::warp_size != 0) throw wl::JobError(plan.where("threads"), "threads come in multiples of 32");
    return {{"sum", wl::Kind::float64}};
  }

  wl::Table run(const wl::Gpu& gpu, const wl::Table& input) const {
    const wl::Column column = gpu.evaluate(values, input, "of");
    const wl::Array<double> sums = gpu.allocate<double>(wl::ceil_div(input.rows, size));
    gpu.launch(sum_blocks, {sums.size(), threads}, column.view<double>(), input.rows, size, sums.data());
    return {"sum", wl::Column(wl::Kind::float64, sums.size(), sums)};
  }
};

}  // namespace

WARPLINE_PLUGIN("block_sums", BlockSums)
