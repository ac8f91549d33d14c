// Timing and data generation for the benchmark suites. Each file registers its suites with a static Suite.
#pragma once

#include <format>

#include "support/workbench.hpp"

namespace warpline::bench {

struct Bench {
  testing::Workbench& workbench;
  int log2_values;  // log2 of the input size
  uint64_t seed;

  const Context& context() const { return workbench.context; }
  bool on_gpu() const { return context().on_gpu(); }
  int64_t value_count() const { return int64_t{1} << log2_values; }

  // Returns the median device time of `work` in milliseconds, over up to seven runs after a warm-up.
  double time_work(const std::function<void()>& work) const;
  // The same for a step as the engine runs it, allocation included.
  double time_step(const std::string& yaml, const testing::NamedTables& tables = {}) const;
  // Returns the bandwidth roofline: the time to move `bytes` at the measured bandwidth of a copy.
  double get_roofline_ms(double bytes) const;

  // Runs the `generate` plugin. `columns` is the YAML map of its `columns` parameter.
  Table generate_table(int64_t rows, const std::string& columns) const;
};

struct Suite {
  Suite(const char* name, void (*run)(const Bench&)) noexcept;
};

double geometric_mean(const std::vector<double>& values);

template <class... Values>
void print(std::format_string<Values...> format, Values&&... values) {
  std::puts(std::format(format, std::forward<Values>(values)...).c_str());
  std::fflush(stdout);
}

}  // namespace warpline::bench
