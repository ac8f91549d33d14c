// Equal-width bins, and a privatized histogram over them for each device.
#pragma once

#include <warpline/plugin.hpp>

namespace histogram {

// The edges of equal bins. Each is the float64 nearest to its decimal value where that can be computed exactly, so
// that the edge -0.3 equals the value -0.3.
struct BinEdges {
  double from, to;
  int32_t count;
  double scale = 0;  // a power of ten that makes integers of `from` and `to`; or 0

  BinEdges(double low, double high, int32_t bin_count) : from(low), to(high), count(bin_count) {
    const double magnitude = wl::greatest(wl::greatest(std::abs(from), std::abs(to)), 1.0);
    double power = 1;
    while (scale == 0 && magnitude * power * count < 0x1p53) {
      if (std::round(from * power) / power == from && std::round(to * power) / power == to) scale = power;
      power *= 10;
    }
  }

  WARPLINE_HD double operator[](int32_t bin) const {
    if (scale != 0) return (::round(from * scale) * (count - bin) + ::round(to * scale) * bin) / (scale * count);
    return bin == count ? to : from + (to - from) * bin / count;
  }
};

// A limit as it is compared with values of `kind`: rounded for float32, unless it is out of range.
WARPLINE_HD double round_limit(double limit, wl::Kind kind) {
  const double rounded = static_cast<float>(limit);
  return kind == wl::Kind::float32 && ::fabs(rounded) < HUGE_VAL ? rounded : limit;
}

// Maps a value to its bin by multiplication, and by the table of edges where rounding could change the result.
struct Bins {
  double origin, from, to;
  int32_t count;
  double bins_per_unit;
  double tolerance;  // how far, in bins, rounding can move a value or an edge

  const double* edges = nullptr;  // on the device, after round_limit()

  Bins(const BinEdges& exact, wl::Kind kind)
      : origin(exact.from),
        from(round_limit(exact.from, kind)),
        to(round_limit(exact.to, kind)),
        count(exact.count),
        bins_per_unit(count / (exact.to - exact.from)) {
    const double magnitude = wl::greatest(std::abs(from), std::abs(to));
    const double float32_error = kind == wl::Kind::float32 ? 0x1p-23 * magnitude + 0x1p-149 : 0;
    tolerance = (0x1p-48 * magnitude + float32_error) * bins_per_unit + 0x1p-48 * count;
  }

  // Whether the type of the values can tell neighbouring edges apart.
  WARPLINE_HD bool has_distinct_edges() const { return tolerance < 0.25; }

  // The bin between whose edges the value lies, or `count` if there is none.
  WARPLINE_HD int32_t operator()(double value) const {
    if (!(value >= from && value <= to)) return count;
    if (!has_distinct_edges()) return search_edges(value);
    // Adding 2^52 rounds to an integer and leaves it in the low bits, with no slow conversion.
    constexpr double shifter = 0x1.8p52;
    const double position = (value - origin) * bins_per_unit, shifted = position + shifter;
    const double distance = position - (shifted - shifter);
    const auto nearest = static_cast<int32_t>(wl::bit_cast<uint64_t>(shifted));
    const bool is_below = ::fabs(distance) > tolerance ? distance < 0 : value < edges[wl::least(nearest, count)];
    return wl::least(nearest - (is_below ? 1 : 0), count - 1);
  }

 private:
  // The last bin whose lower edge is not above `value`.
  WARPLINE_HD int32_t search_edges(double value) const {
    int32_t low = 0;
    for (int32_t high = count; high - low > 1;) {
      const int32_t middle = (low + high) / 2;
      (edges[middle] <= value ? low : high) = middle;
    }
    return low;
  }
};

// Both give count + 1 totals. The last is of the values outside every bin.
template <class T>
wl::Array<int64_t> count_values(const wl::Cpu& cpu, const Bins& bins, wl::View<T> values, int64_t size) {
  const wl::Array<int64_t> totals = cpu.zeros<int64_t>(int64_t{bins.count} + 1);
  const int64_t tasks = std::clamp<int64_t>(size / wl::greatest<int64_t>(totals.size(), 1 << 16), 1, cpu.threads());
  cpu.parallel_for(tasks, [&](int64_t task) {
    const wl::Array<int64_t> own = cpu.zeros<int64_t>(totals.size());
    int64_t* counts = own.data();
    const Bins local = bins;
    for (int64_t i = size / tasks * task, end = task + 1 == tasks ? size : i + size / tasks; i < end; ++i) {
      counts[local(static_cast<double>(values[i]))] += values.valid[i] ? 1 : 0;
    }
    for (int64_t bin = 0; bin < totals.size(); ++bin) {
      if (counts[bin] > 0) wl::atomic_add(totals.data() + bin, counts[bin]);
    }
  });
  return totals;
}

inline constexpr int block_threads = 512;
inline constexpr int max_shared_bins = 8192;

// A block counts in shared memory if the bins fit there. Otherwise it uses warp-aggregated global atomics.
template <class T>
__global__ void __launch_bounds__(block_threads)
    count_kernel(Bins bins, wl::View<T> values, int64_t size, int64_t* totals) {
  extern __shared__ uint32_t shared_counts[];
  const int shared_bins = bins.count < max_shared_bins ? bins.count + 1 : 0;
  for (int bin = static_cast<int>(threadIdx.x); bin < shared_bins; bin += block_threads) shared_counts[bin] = 0;
  __syncthreads();
  constexpr int64_t block_rows = int64_t{block_threads} * wl::GpuBatch::size;
  for (int64_t first = blockIdx.x * block_rows + wl::warp_id() * wl::GpuBatch::warp_rows; first < size;
       first += gridDim.x * block_rows) {
    const wl::GpuBatch batch(first, size);
    T loaded[wl::GpuBatch::size];
    batch.load(values.values, loaded);
    const auto valid = batch.load(values.valid);
    batch.each([&](int slot, int64_t) {
      if (!wl::has_slot(valid, slot)) return;
      const int32_t bin = bins(static_cast<double>(loaded[slot]));
      if (shared_bins > 0) {
        atomicAdd(shared_counts + bin, 1);
        return;
      }
      const unsigned peers = __match_any_sync(__activemask(), bin);
      if (wl::lowest_one(peers) == wl::lane_id()) wl::atomic_add(totals + bin, __popc(peers));
    });
  }
  __syncthreads();
  for (int bin = static_cast<int>(threadIdx.x); bin < shared_bins; bin += block_threads) {
    if (shared_counts[bin] > 0) wl::atomic_add(totals + bin, shared_counts[bin]);
  }
}

template <class T>
wl::Array<int64_t> count_values(const wl::Gpu& gpu, const Bins& bins, wl::View<T> values, int64_t size) {
  const wl::Array<int64_t> totals = gpu.zeros<int64_t>(int64_t{bins.count} + 1);
  const int64_t blocks =
      wl::least<int64_t>(wl::ceil_div(size, block_threads * wl::GpuBatch::size), 12 * gpu.multiprocessors());
  const size_t shared_bytes = bins.count < max_shared_bins ? totals.size() * sizeof(uint32_t) : 0;
  gpu.launch(count_kernel<T>, {blocks, block_threads, shared_bytes}, bins, values, size, totals.data());
  return totals;
}

}  // namespace histogram
