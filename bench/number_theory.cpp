// Benchmarks prime_sieve and bounded_vectors. A CPU gets a tenth or a hundredth of the GPU's ranges, and shorter
// listings.
#include "runtime/table_io.hpp"
#include "support/bench.hpp"

namespace warpline::bench {
namespace {

void run_primes(const Bench& bench) {
  const auto measure_request = [&](const std::string& request) {
    print("{:76}{:10.2f}", request, bench.time_step("{plugin: prime_sieve, " + request + "}"));
  };
  const std::string width = bench.on_gpu() ? "1e11" : "1e10";
  measure_request("to: " + width);
  if (bench.on_gpu()) measure_request("to: 1e12");
  for (const char* from : {"1e15", "1e18"}) measure_request(text("from: ", from, ", to: ", from, "+", width));
  measure_request("from: 2^64-1e7, to: 2^64-1");
  measure_request("to: 32672640^2, modulus: 32672640, residues: {from: 1, to: 299}");
  const std::string to = bench.on_gpu() ? "to: 1e11" : "to: 1e9";
  for (const char* extra_parameters : {"emit: primes", "modulus: 4", "modulus: 1e6", "window: 1e9", "window: 1e3"})
    measure_request(to + ", " + extra_parameters);
}

void run_vectors(const Bench& bench) {
  const auto format_step = [](const std::string& request) { return "{plugin: bounded_vectors, " + request + "}"; };
  for (const char* request :
       {"length: 10, max: 9, sum: 20", "length: 1000, max: 1000, sum: 500000, digits: true",
        "length: 1e6, max: 9, sum: 4500000, modulus: 1e9", "length: 1000, max: 1000, modulus: 1e9+7"}) {
    print("{:76}{:10.3f}", request, bench.time_step(format_step(request)));
  }

  struct Shape {
    int64_t length, max, sum;
  };
  print("\n{:56}{:>10}{:>10}{:>10}", "listing", "step", "GB/s", "of a copy");
  for (const auto& [length, max, sum] : std::vector<Shape>{{3, 40'000, 60'000},
                                                           {10, 9, 45},
                                                           {20, 9, 90},
                                                           {20, 1'000'000, 10'000'000},
                                                           {33, 1, 16},
                                                           {67, 999, 9999},
                                                           {100, 9, 450},
                                                           {201, 3, 300},
                                                           {1000, 1000, 500'000},
                                                           {10'000, 9, 1000}}) {
    const std::string request = text("length: ", length, ", max: ", max, ", sum: ", sum);
    const std::string listing =
        format_step(text(request, ", emit: vectors, limit: ", 2 * bench.value_count() / length));
    const auto bytes = static_cast<double>(runtime::bytes_of(bench.workbench.run(listing)));
    const double ms = bench.time_step(listing);
    print("{:56}{:10.3f}{:10.0f}{:10.2f}", request, ms, bytes / ms / 1e6, bench.get_roofline_ms(bytes) / ms);
  }
}

const Suite prime_suite("primes", run_primes);
const Suite vector_suite("vectors", run_vectors);

}  // namespace
}  // namespace warpline::bench
