// Benchmarks expressions and reshaping steps against the bandwidth roofline of the bytes that each must read and
// write.
#include "runtime/table_io.hpp"
#include "support/bench.hpp"

namespace warpline::bench {
namespace {

void measure_step(const Bench& bench, const std::string& name, const std::string& step, const Table& input) {
  int64_t bytes = runtime::bytes_of(input);
  for (const Column& column : bench.workbench.run(step, input).columns) {
    const auto is_source = [&](const Column& source) { return source.values == column.values; };
    // A pass-through column is neither read nor written.
    bytes += std::ranges::none_of(input.columns, is_source) ? column.values.bytes() + column.offsets.bytes()
             : name.starts_with("unnest")                   ? -column.values.bytes()
                                                            : 0;
  }
  const double ms = bench.time_step(step, {{"t", input}}),
               roofline_ms = bench.get_roofline_ms(static_cast<double>(bytes));
  print("{:44}{:10.3f}{:10.3f}{:9.2f}x", name, ms, roofline_ms, ms / roofline_ms);
}

void run_shaping(const Bench& bench) {
  print("{:44}{:>10}{:>10}", "", "step", "floor");
  for (const std::string type : {"float32", "float64", "int32"}) {
    const std::string column = "{uniform: [0, 1000], type: " + type + "}";
    const Table flat = bench.generate_table(bench.value_count(), text("{x: ", column, ", y: ", column, "}"));
    measure_step(bench, "map of five operators, " + type, "{plugin: map, compute: {z: (x * 2 + y) * (x - y) + 1}}",
                 flat);
    measure_step(bench, "filter of half, two columns, " + type, "{plugin: filter, where: x < 500}", flat);
    measure_step(bench, "filter of half, one column, " + type, "{plugin: filter, where: x < 500}",
                 flat.only({"x"}));
    measure_step(bench, "histogram of 100 bins, " + type,
                 "{plugin: histogram, of: x, bins: 100, from: 0, to: 1000}", flat.only({"x"}));
  }
  for (const int64_t max_length : {8, 64, 100'000}) {
    const Table lists = bench.generate_table(
        bench.value_count() * 2 / max_length,
        text("{id: {sequence: 0}, x: {uniform: [0, 1000], type: float32, length: [0, ", max_length, "]}}"));
    measure_step(bench, text("unnest with an id, lengths 0..", max_length), "{plugin: unnest}", lists);
    measure_step(bench, text("list mask, lengths 0..", max_length), "{plugin: map, compute: {big: 'x[x > 500]'}}",
                 lists.only({"x"}));
  }
}

const Suite suite("shaping", run_shaping);

}  // namespace
}  // namespace warpline::bench
