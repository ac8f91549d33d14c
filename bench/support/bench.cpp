// warpline-bench [--cpu] [--threads N] [--log2 N] [--seed N] [SUITE...]
#include "support/bench.hpp"

#include <tbb/global_control.h>

#include <cmath>
#include <ranges>

#include "base/machine.hpp"

namespace warpline::bench {
namespace {

std::map<std::string, void (*)(const Bench&)>& get_suites() {
  static std::map<std::string, void (*)(const Bench&)> registry;
  return registry;
}

double measure_median(const std::function<double()>& run) {
  constexpr size_t max_runs = 7;
  constexpr double time_budget_ms = 1000;
  run();
  std::vector<double> times;
  for (double total = 0; times.size() < max_runs && total < time_budget_ms;) total += times.emplace_back(run());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void run_suites(const std::vector<std::string>& arguments) {
  bool on_gpu = true;
  std::map<std::string, int> integer_options = {{"--threads", allowed_threads()}, {"--log2", 0}, {"--seed", 1}};
  std::vector<std::string> selected_suites;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--cpu") {
      on_gpu = false;
    } else if (integer_options.contains(arguments[i])) {
      integer_options[arguments[i]] = std::stoi(arguments.at(i + 1));
      ++i;
    } else if (get_suites().contains(arguments[i])) {
      selected_suites.push_back(arguments[i]);
    } else {
      throw Error("unknown suite '", arguments[i], "'", suggestion(arguments[i], std::views::keys(get_suites())));
    }
  }
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, integer_options["--threads"]);
  testing::Workbench workbench(on_gpu, integer_options["--threads"]);
  const Bench bench{workbench,
                    integer_options["--log2"] > 0 ? integer_options["--log2"]
                    : on_gpu                      ? 28
                                                  : 24,
                    static_cast<uint64_t>(integer_options["--seed"])};
  print("{}, {} threads, 2^{} values; times in ms", workbench.workspace.device->name, integer_options["--threads"],
        bench.log2_values);
  for (const auto& [name, run] : get_suites()) {
    if (!selected_suites.empty() && std::ranges::count(selected_suites, name) == 0) continue;
    print("\n== {}", name);
    run(bench);
  }
}

}  // namespace

Suite::Suite(const char* name, void (*run)(const Bench&)) noexcept { get_suites().emplace(name, run); }

double Bench::time_work(const std::function<void()>& work) const {
  return measure_median([&] { return workbench.workspace.device->timed(work); });
}

double Bench::time_step(const std::string& yaml, const testing::NamedTables& tables) const {
  testing::Workbench::Prepared step(workbench, yaml, tables);
  return measure_median([&] {
    step.run();
    return step.ms;
  });
}

double Bench::get_roofline_ms(double bytes) const {
  static const double bytes_per_ms = [&] {
    const int64_t size = on_gpu() ? int64_t{1} << 30 : int64_t{1} << 28;
    const Array<uint8_t> source = context().filled<uint8_t>(size, 1),
                         destination = context().allocate<uint8_t>(size);
    return 2.0 * static_cast<double>(size) /
           time_work([&] { context().copy(destination.data(), source.data(), size); });
  }();
  return bytes / bytes_per_ms;
}

Table Bench::generate_table(int64_t rows, const std::string& columns) const {
  return workbench.run(text("{plugin: generate, rows: ", rows, ", seed: ", seed, ", columns: ", columns, "}"));
}

double geometric_mean(const std::vector<double>& values) {
  double log_sum = 0;
  for (const double value : values) log_sum += std::log(value);
  return std::exp(log_sum / static_cast<double>(values.size()));
}

}  // namespace warpline::bench

int main(int argc, char** argv) {
  try {
    warpline::bench::run_suites({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const warpline::Reported&) {
    std::fputs("out of memory\n", stderr);
  }
  return 1;
}
