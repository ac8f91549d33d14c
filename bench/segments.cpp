// Benchmarks segmented scans and reductions over length distributions, each a worst case for some load-balancing
// strategy.
#include <cmath>
#include <random>

#include "baselines.hpp"
#include "runtime/table_io.hpp"
#include "support/bench.hpp"

namespace warpline::bench {
namespace {

struct LengthDistribution {
  std::string name;
  std::function<int64_t(int64_t segment, double uniform)> length;
};

std::vector<LengthDistribution> make_distributions(int64_t values) {
  const auto make_uniform = [](double max_length) {
    return [max_length](int64_t, double u) { return static_cast<int64_t>(u * (max_length + 1)); };
  };
  return {
      {"uniform 0..8", make_uniform(8)},
      {"uniform 0..64", make_uniform(64)},
      {"uniform 0..900", make_uniform(900)},
      {"uniform 0..100,000", make_uniform(100'000)},
      {"three", [=](int64_t i, double) { return values * std::array{100, 1047, 5001}.at(i) / 6147; }},
      {"Pareto",
       [](int64_t, double u) { return static_cast<int64_t>(std::min(2 * std::pow(1 - u, -1 / 1.1), 6e7)); }},
      {"90% empty", [](int64_t, double u) { return u < 0.9 ? 0 : 1 + static_cast<int64_t>((u - 0.9) * 400); }},
      {"one of half", [=](int64_t i, double u) { return i == values / 16 ? values / 2 : make_uniform(8)(i, u); }},
      // The remaining distributions are excluded from the geometric mean.
      {"a run of empties",
       [=](int64_t i, double u) { return i > values / 64 && i < values / 8 ? 0 : make_uniform(64)(i, u); }},
      {"all 32", [](int64_t, double) { return 32; }}};
}
constexpr size_t distributions_in_mean = 8;

std::vector<int32_t> generate_offsets(const Bench& bench, const LengthDistribution& distribution) {
  std::mt19937_64 random(bench.seed);
  std::vector<int32_t> offsets{0};
  while (offsets.back() < bench.value_count()) {
    const int64_t length =
        distribution.length(std::ssize(offsets) - 1, static_cast<double>(random() >> 11) * 0x1p-53);
    offsets.push_back(static_cast<int32_t>(std::min(offsets.back() + length, bench.value_count())));
  }
  return offsets;
}

Column make_lists(const Bench& bench, const Column& values, const std::vector<int32_t>& offsets) {
  return values.nested(std::ssize(offsets) - 1, bench.context().upload(offsets));
}

void run_serial_scan(const float* values, const std::vector<int32_t>& offsets, float* sums) {
  for (size_t list = 0; list + 1 < offsets.size(); ++list) {
    double sum = 0;
    for (int32_t i = offsets[list]; i < offsets[list + 1]; ++i) sums[i] = static_cast<float>(sum += values[i]);
  }
}

void run_serial_reduce(const float* values, const std::vector<int32_t>& offsets, float* bounds) {
  for (size_t list = 0; list + 1 < offsets.size(); ++list) {
    float low = INFINITY, high = -INFINITY;
    for (int32_t i = offsets[list]; i < offsets[list + 1]; ++i) {
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
    }
    bounds[list] = low;
    bounds[offsets.size() + list] = high;
  }
}

void run_distributions(const Bench& bench) {
  const Context& context = bench.context();
  const Table flat = bench.generate_table(
      bench.value_count(), "{x: {uniform: [0, 1], type: float32}, n: {uniform: [0, 7], type: int32}}");
  const char* baseline_headers = bench.on_gpu() ? "  per list    by key" : "      loop";
  print("{:20}{:>10}{:>10}{}{:>10}{:>10}{}", "lengths", "scan", "floor", baseline_headers, "reduce", "floor",
        baseline_headers);
  std::vector<double> scan_times, reduce_times;
  for (const LengthDistribution& distribution : make_distributions(bench.value_count())) {
    const std::vector<int32_t> offsets = generate_offsets(bench, distribution);
    const Column floats = make_lists(bench, flat["x"], offsets), integers = flat["n"].shaped_like(floats);
    scan_times.push_back(
        bench.time_step("{plugin: segmented_scan, compute: {s: sum(x)}}", {{"t", Table("x", floats)}}));
    reduce_times.push_back(bench.time_step("{plugin: segmented_reduce, compute: {low: min(x), high: max(x)}}",
                                           {{"t", Table("x", floats)}}));
    const auto format_time = [&](const std::function<void()>& baseline) {
      return std::format("{:10.3f}", bench.time_work(baseline));
    };
    const Array<float> out = context.allocate<float>(std::max(floats.size, 2 * floats.rows + 2));
    const std::string scan_baselines =
        bench.on_gpu() ? format_time([&] { baselines::scan_per_segment(context, integers); }) +
                             format_time([&] { baselines::scan_by_key(context, integers); })
                       : format_time([&] { run_serial_scan(floats.values.as<float>(), offsets, out.data()); });
    const std::string reduce_baselines =
        bench.on_gpu() ? format_time([&] { baselines::reduce_per_segment(context, floats); }) +
                             format_time([&] { baselines::reduce_by_key(context, floats); })
                       : format_time([&] { run_serial_reduce(floats.values.as<float>(), offsets, out.data()); });
    const auto values = static_cast<double>(floats.size), lists = static_cast<double>(floats.rows);
    print("{:20}{:10.3f}{:10.3f}{}{:10.3f}{:10.3f}{}", distribution.name, scan_times.back(),
          bench.get_roofline_ms(8 * values + 4 * lists), scan_baselines, reduce_times.back(),
          bench.get_roofline_ms(4 * values + 12 * lists), reduce_baselines);
  }
  scan_times.resize(distributions_in_mean);
  reduce_times.resize(distributions_in_mean);
  print("geometric mean of the first eight: scan {:.3f}, reduce {:.3f}", geometric_mean(scan_times),
        geometric_mean(reduce_times));
}

// Other types, nulls and functions, each compared with the bandwidth roofline of the bytes that it must read and
// write.
void run_variants(const Bench& bench) {
  struct Variant {
    const char *plugin, *type, *compute;
    bool has_nulls = false;
  };
  const std::vector<Variant> variants = {{"scan", "int32", "{a: sum(x)}"},
                                         {"scan", "int64", "{a: sum(x)}"},
                                         {"scan", "float64", "{a: sum(x)}"},
                                         {"scan", "int8", "{a: sum(x)}"},
                                         {"scan", "float32", "{a: sum(x)}", true},
                                         {"scan", "float32", "{a: sum(x)}, reverse: true, exclusive: true"},
                                         {"scan", "float32", "{a: max(x)}"},
                                         {"scan", "float32", "{a: sum(x), b: min(x), c: max(x)}"},
                                         {"scan", "float32", "{a: count(x)}", true},
                                         {"scan", "float32", "{a: lag(x)}"},
                                         {"scan", "float32", "{a: fill(x)}", true},
                                         {"reduce", "float32", "{a: sum(x)}"},
                                         {"reduce", "int32", "{a: sum(x)}"},
                                         {"reduce", "int64", "{a: sum(x)}"},
                                         {"reduce", "float64", "{a: min(x), b: max(x)}"},
                                         {"reduce", "int16", "{a: min(x), b: max(x)}"},
                                         {"reduce", "float32", "{a: min(x), b: max(x)}", true},
                                         {"reduce", "float32", "{a: sum(x), b: min(x), c: max(x)}"},
                                         {"reduce", "float32", "{a: mean(x)}"},
                                         {"reduce", "float32", "{a: var(x)}"},
                                         {"reduce", "float32", "{a: argmax(x)}"}};
  const std::vector<LengthDistribution> distributions = make_distributions(bench.value_count());
  std::vector<Column> list_layouts;
  for (const size_t distribution : {1, 3})
    list_layouts.push_back(make_lists(bench, {Kind::int8, bench.value_count(), bench.context().allocate<int8_t>(0)},
                                      generate_offsets(bench, distributions[distribution])));
  print("{:70}{:>20}{:>20}", "time and multiple of floor", distributions[1].name, distributions[3].name);
  for (const Variant& variant : variants) {
    Table flat =
        bench.generate_table(bench.value_count(), text("{x: {uniform: [0, 100], type: ", variant.type, "}}"));
    if (variant.has_nulls) flat = bench.workbench.run("{plugin: map, compute: {x: 'if(x > 10, x, null)'}}", flat);
    const std::string step = text("{plugin: segmented_", variant.plugin, ", compute: ", variant.compute, "}");
    std::string line = std::format("{:70}", text(variant.plugin, " ", variant.type,
                                                 variant.has_nulls ? " with nulls " : " ", variant.compute));
    for (const Column& layout : list_layouts) {
      const Table input("x", flat["x"].shaped_like(layout));
      int64_t bytes = runtime::bytes_of(input);
      for (const Column& column : bench.workbench.run(step, input).columns)
        bytes += column.values == input["x"].values ? 0 : column.values.bytes();
      const double ms = bench.time_step(step, {{"t", input}});
      line += std::format("{:14.3f}{:5.2f}x", ms, ms / bench.get_roofline_ms(static_cast<double>(bytes)));
    }
    print("{}", line);
  }
}

const Suite distribution_suite("segments", run_distributions);
const Suite variant_suite("variants", run_variants);

}  // namespace
}  // namespace warpline::bench
