// The cost model of the sieve, and an exhaustive search over row layouts, wheels and sieve limits that minimizes
// it.
#include "strategy.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace warpline::primes {
namespace {

constexpr std::array<uint64_t, 7> wheel_primes = {2, 3, 5, 7, 11, 13, 17};
// Numbers up to this are tested with Miller-Rabin, not sieved: the base case of the recursion that sieves the
// sieving primes.
constexpr uint64_t max_unsieved = 2047;
constexpr uint64_t min_sieve_limit = 256;  // above every pre-sieved prime
constexpr int64_t max_slab_bytes = int64_t{1} << 30;
constexpr int64_t max_slab_columns = int64_t{1} << 30;
constexpr int64_t segments_per_worker = 4;
constexpr double bytes_per_sieving_prime = 12;
constexpr double bytes_per_row = 32;

// Nanoseconds on one core. Only their ratios affect the choices, and the ratios are similar on a GPU.
namespace cost {
constexpr double interval_setup = 2e4;
constexpr double segment = 300;
constexpr double bit = 0.1;
constexpr double mark = 0.6;
constexpr double first_multiple_lookup = 5;
constexpr double large_mark = 3;
constexpr double large_first_multiple_lookup = 2;
constexpr double sieving_prime = 30;
constexpr double prime_test = 1500;
constexpr double composite_test = 250;
constexpr double class_lookup = 30;
constexpr double window_run = 15;
constexpr double listed_column = 3;
}  // namespace cost

double to_double(Uint128 value) { return static_cast<double>(value); }

uint64_t integer_sqrt(uint64_t n) {
  auto root = static_cast<uint64_t>(std::sqrt(to_double(n))) + 1;
  while (Uint128{root} * root > n) --root;
  return root;
}

// Returns the sum of 1/p over the primes in [from, to], by Mertens' second theorem.
double estimate_marks_per_bit(double from, double to) {
  return to > from ? std::log(std::log(to) / std::log(from)) : 0;
}

int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }

// Returns the length in bits, a multiple of the word size, that divides `total` into equal spans of at most
// `max_length`.
int64_t choose_span_length(uint64_t total, int64_t max_length) {
  const uint64_t span_count =
      ceil_div(total, static_cast<uint64_t>(greatest<int64_t>(max_length / word_bits, 1) * word_bits));
  return round_up(static_cast<int64_t>(ceil_div(total, span_count)), word_bits);
}

// Finds the strategy with the lowest estimated cost for one range.
class StrategySearch {
 public:
  StrategySearch(Range range, const SieveRequest& request, const DeviceModel& device)
      : range_(range), request_(request), device_(device), prime_count_(estimate_prime_count(range, {})) {
    best_.seconds = HUGE_VAL;
    search_wheels(request.classes, true);
    if (request.classes.modulus() > 1) search_wheels({}, false);
  }

  const SieveInterval& best() const { return best_; }

 private:
  struct GridEstimate {
    double rows;
    double coprime_fraction;  // of all residues of the wheel
    double primes;
  };

  void search_wheels(const ResidueClasses& classes, bool by_class) {
    SieveInterval interval{range_, by_class, classes.modulus()};
    GridEstimate grid{greatest(classes.estimate_count(), 1), classes.estimate_coprime_fraction(),
                      prime_count_ * classes.estimate_prime_fraction(range_)};
    search_sieve_limits(interval, grid);
    for (const uint64_t prime : wheel_primes) {
      if (interval.wheel % prime == 0) continue;
      if (interval.wheel > UINT64_MAX / prime) break;
      interval.wheel *= prime;
      grid.rows *= to_double(prime - 1);
      grid.coprime_fraction *= 1 - 1 / to_double(prime);
      search_sieve_limits(interval, grid);
    }
  }

  void search_sieve_limits(SieveInterval interval, const GridEstimate& grid) {
    const double memory = to_double(static_cast<uint64_t>(device_.memory));
    if (grid.rows * bytes_per_row > least(memory / 8, to_double(max_slab_bytes) / 4)) return;
    // Sieving primes are odd, so the wheel must skip the even numbers. Only a modulus above 2^63 cannot.
    if (interval.wheel % 2 != 0) {
      if (interval.wheel > UINT64_MAX / 2) evaluate_candidate(interval, grid);
      return;
    }
    const uint64_t root = greatest(integer_sqrt(range_.to), min_sieve_limit);
    for (uint64_t candidate = min_sieve_limit; interval.sieve_limit < root; candidate *= 2) {
      interval.sieve_limit = least(candidate, root);
      if (candidate > min_sieve_limit &&
          estimate_primes_below(to_double(interval.sieve_limit)) * bytes_per_sieving_prime > memory * 5 / 8)
        break;
      evaluate_candidate(interval, grid);
    }
  }

  void evaluate_candidate(SieveInterval interval, const GridEstimate& grid) {
    interval.seconds = 1e-9 * (cost::interval_setup + estimate_sieve_cost(interval, grid) +
                               estimate_test_cost(interval, grid) + estimate_output_cost(interval, grid));
    if (interval.seconds < best_.seconds) best_ = interval;
  }

  double estimate_sieve_cost(const SieveInterval& interval, const GridEstimate& grid) const {
    constexpr double max_pattern_prime = 61;
    const SlabShape shape =
        choose_slab_shape(interval, static_cast<int64_t>(grid.rows), request_.in_order, device_);
    const double columns = to_double(interval.columns());
    const auto count_spans = [&](int words) { return grid.rows * std::ceil(columns / (1.0 * words * word_bits)); };
    const double sieve_limit = to_double(interval.sieve_limit);
    const double small_prime_limit = least(sieve_limit, static_cast<double>(device_.segment_bits));
    const double per_bit = cost::bit + cost::mark * estimate_marks_per_bit(max_pattern_prime, small_prime_limit) +
                           cost::large_mark * estimate_marks_per_bit(small_prime_limit, sieve_limit);
    return grid.rows * columns * per_bit + estimate_primes_below(sieve_limit) * cost::sieving_prime +
           count_spans(shape.segment_words) *
               (cost::segment + estimate_primes_below(small_prime_limit) * cost::first_multiple_lookup) +
           count_spans(shape.sweep_words) *
               (estimate_primes_below(sieve_limit) - estimate_primes_below(small_prime_limit)) *
               cost::large_first_multiple_lookup;
  }

  static double estimate_test_cost(const SieveInterval& interval, const GridEstimate& grid) {
    if (!interval.needs_primality_test()) return 0;
    constexpr double mertens = 0.56;  // mertens / ln x is the fraction of numbers with no factor below x
    const double survivor_fraction =
        mertens / std::log(to_double(greatest<uint64_t>(interval.sieve_limit, 7))) / grid.coprime_fraction;
    return grid.primes * cost::prime_test +
           grid.rows * to_double(interval.columns()) * survivor_fraction * cost::composite_test;
  }

  double estimate_output_cost(const SieveInterval& interval, const GridEstimate& grid) const {
    const double listing_cost = request_.in_order ? to_double(interval.columns()) * cost::listed_column : 0;
    if (!interval.by_class) return listing_cost + grid.primes * cost::class_lookup;
    if (request_.window == 0) return listing_cost;
    return least(grid.primes, grid.rows * to_double(range_.size() / request_.window)) * cost::window_run;
  }

  Range range_;
  const SieveRequest& request_;
  const DeviceModel& device_;
  double prime_count_;
  SieveInterval best_;
};

void append_intervals(Range range, const SieveRequest& request, const DeviceModel& device,
                      std::vector<SieveInterval>& intervals) {
  if (range.to <= max_unsieved) {
    intervals.push_back({.range = range, .seconds = 1e-9 * cost::interval_setup});
    return;
  }
  SieveInterval interval = StrategySearch(range, request, device).best();
  if (const uint64_t prefix_limit = greatest(interval.sieve_limit, max_unsieved); range.from <= prefix_limit) {
    append_intervals({range.from, prefix_limit}, request, device, intervals);
    interval.range.from = prefix_limit + 1;
  }
  // No row contains a prime that divides the modulus, so each such prime gets its own interval.
  for (const uint64_t prime : request.classes.list_modulus_primes()) {
    if (prime < interval.range.from || prime > range.to) continue;
    if (prime > interval.range.from) {
      intervals.push_back(interval);
      intervals.back().range.to = prime - 1;
      intervals.back().seconds *= to_double(intervals.back().range.size()) / to_double(interval.range.size());
      interval.seconds -= intervals.back().seconds;
    }
    intervals.push_back({.range = {prime, prime}, .seconds = 1e-9 * cost::interval_setup});
    interval.range.from = prime + 1;
  }
  if (interval.range.from <= range.to) intervals.push_back(interval);
}

// If the range covers few periods of the modulus, the selected residues of each period can be sieved as a separate
// range. Returns nullopt unless that takes less than `best_seconds`.
std::optional<std::vector<SieveInterval>> plan_intervals_per_period(const SieveRequest& request,
                                                                    const DeviceModel& device,
                                                                    double best_seconds) {
  constexpr uint64_t max_periods = 1024;
  const uint64_t modulus = request.classes.modulus();
  const Range bounds = request.classes.bounds(), range = request.range;
  if (bounds.size() == modulus || range.to / modulus - range.from / modulus >= max_periods) return std::nullopt;
  std::vector<SieveInterval> intervals;
  for (Uint128 origin = range.from - range.from % modulus; origin <= range.to; origin += modulus) {
    const Uint128 from = greatest<Uint128>(origin + bounds.from, range.from);
    const Uint128 to = least<Uint128>(origin + bounds.to, range.to);
    if (from <= to)
      append_intervals({static_cast<uint64_t>(from), static_cast<uint64_t>(to)}, request, device, intervals);
    if (sum_seconds(intervals) >= best_seconds) return std::nullopt;
  }
  return intervals;
}

}  // namespace

std::vector<SieveInterval> plan_intervals(const SieveRequest& request, const DeviceModel& device) {
  std::vector<SieveInterval> intervals;
  append_intervals(request.range, request, device, intervals);
  return plan_intervals_per_period(request, device, sum_seconds(intervals)).value_or(intervals);
}

double sum_seconds(const std::vector<SieveInterval>& intervals) {
  double seconds = 0;
  for (const SieveInterval& interval : intervals) seconds += interval.seconds;
  return seconds;
}

std::vector<uint64_t> list_row_residues(const SieveInterval& interval, const ResidueClasses& classes) {
  uint64_t period = interval.by_class ? classes.modulus() : 1;
  std::vector<uint64_t> residues = interval.by_class ? classes.list_coprime_residues() : std::vector<uint64_t>{0};
  for (const uint64_t prime : wheel_primes) {
    if (interval.wheel / period % prime != 0) continue;
    std::vector<uint64_t> expanded;
    for (uint64_t repetition = 0; repetition < prime; ++repetition) {
      for (const uint64_t residue : residues) {
        if ((repetition * period + residue) % prime != 0) expanded.push_back(repetition * period + residue);
      }
    }
    residues = std::move(expanded);
    period *= prime;
  }
  return residues;
}

SlabShape choose_slab_shape(const SieveInterval& interval, int64_t rows, bool in_order, const DeviceModel& device) {
  const uint64_t columns = interval.columns();
  const double total_bits = to_double(columns) * static_cast<double>(rows);
  double bit_budget = 8.0 * static_cast<double>(least(device.memory / 4, max_slab_bytes));
  if (interval.seconds > device.max_slab_seconds)
    bit_budget = least(bit_budget, total_bits * device.max_slab_seconds / interval.seconds);
  const auto max_slab_bits = static_cast<int64_t>(bit_budget);

  // A slab has enough spans for every worker and no more, so that it is cheap to allocate.
  int64_t span_bits = choose_span_length(columns, device.segment_bits);
  int64_t bits = device.worker_count * segments_per_worker * device.segment_bits;
  if (interval.sieve_limit > static_cast<uint64_t>(device.segment_bits)) {
    const int64_t bits_per_worker = static_cast<int64_t>(least(total_bits, bit_budget)) / device.sweep_worker_count;
    span_bits = choose_span_length(columns, std::clamp(bits_per_worker, device.segment_bits, device.sweep_bits));
    bits = greatest(bits, device.sweep_worker_count * span_bits);
  } else if (2 * span_bits > device.segment_bits) {
    bits = device.worker_count * segments_per_worker * span_bits;
  }
  bits = least(bits, max_slab_bits);

  const int64_t slab_rows = in_order ? rows : std::clamp<int64_t>(bits / span_bits, 1, rows);
  // A listing also stores the transposed slab and a count for each column.
  const int64_t column_bits = in_order ? rows + round_up(rows, word_bits) + 64 : slab_rows;
  const int64_t preferred_columns = greatest<int64_t>(bits / slab_rows / span_bits, 1) * span_bits;
  const int64_t max_columns = least(max_slab_bits / column_bits, max_slab_columns);
  const int64_t slab_columns = choose_span_length(columns, least(preferred_columns, max_columns));
  const auto choose_span_words = [&](int64_t max_bits) {
    return static_cast<int>(choose_span_length(static_cast<uint64_t>(slab_columns), max_bits) / word_bits);
  };
  return {slab_rows, static_cast<int>(slab_columns), choose_span_words(device.segment_bits),
          choose_span_words(span_bits)};
}

double estimate_primes_below(double limit) { return limit / greatest(std::log(greatest(limit, 1)) - 1, 2); }

// Integrates 1 / ln x by Simpson's rule, on subintervals that halve in length.
double estimate_prime_count(Range range, const ResidueClasses& classes) {
  const auto density = [](double x) { return 1 / std::log(greatest(x, 3)); };
  double primes = 1;
  for (uint64_t high = range.to; high > range.from;) {
    const uint64_t low = greatest(high / 2, range.from);
    const double middle = (to_double(low) + to_double(high)) / 2;
    primes +=
        to_double(high - low) * (density(to_double(low)) + 4 * density(middle) + density(to_double(high))) / 6;
    high = low;
  }
  return primes * classes.estimate_prime_fraction(range);
}

}  // namespace warpline::primes
