// bounded_vectors: counts or lists the integer vectors with bounded elements and a given sum (restricted integer
// compositions). This file holds the plugin interface: parameters, limits, algorithm selection and result tables.
#include <charconv>

#include "counting.hpp"
#include "distribution.cuh"
#include "listing.cuh"
#include "warpline/plugin.hpp"
#include "warpline/segments.hpp"

namespace warpline::vectors {
namespace {

constexpr int64_t max_vector_length = 10'000'000;
constexpr double max_seconds = 300;
constexpr double max_host_bytes = 4e9;
constexpr double max_listing_bytes = 1e15;  // even if it streams
constexpr const char* int64_overflow_message =
    "a count does not fit in int64; use digits: true to get it as text, or a modulus";

// Returns the count of the sum `first + row`. The upper half of the distribution mirrors `lower_half`.
struct MirroredCount {
  const uint64_t* lower_half;
  int64_t first;
  int64_t span;

  WARPLINE_HD uint64_t operator()(int64_t row) const { return lower_half[least(first + row, span - first - row)]; }
};

void require_cost_within_limits(const Cost& cost, double max_bytes, const char* advice) {
  const auto require_within_limit = [&](double estimate, double limit, const char* unit) {
    if (estimate <= limit) return;
    throw Error(std::setprecision(3), "counting would take about ", estimate, unit, ", and the limit is ", limit,
                unit, "; ", advice);
  };
  require_within_limit(cost.bytes / 1e9, max_bytes / 1e9, " GB");
  require_within_limit(cost.seconds, max_seconds, " s");
}

// Returns the estimated time, or infinity if the method needs more than `max_bytes`.
double get_seconds_if_fits(const Cost& cost, double max_bytes) {
  return cost.bytes > max_bytes ? HUGE_VAL : cost.seconds;
}

class BoundedVectors {
 public:
  void declare(Declaration& d) {
    d.summary("Counts or lists the integer vectors with bounded elements and a given sum.");
    d.example("length: 10\nmax: 9\nsum: 20");
    d.required("length", length_, "The number of elements in a vector", between(0, max_vector_length));
    d.optional("min", mins_, "The least value of an element, or one for each position; by default 0");
    d.required("max", maxes_, "The greatest value of an element, or one for each position");
    d.optional("sum", sum_, "What the elements add up to; without it, every possible sum is counted");
    d.optional("emit", emit_, "Whether to count the vectors or list them", one_of({"count", "vectors"}));
    d.optional("digits", digits_, "Gives counts as decimal text, of any size");
    d.optional("modulus", modulus_, "Gives counts modulo this", at_least(1));
    d.optional("skip", skip_, "How many vectors to leave out at the start of the list", at_least(0));
    d.optional("limit", limit_, "The most vectors to list", at_least(0));
  }

  Schema plan(Plan& plan) {
    read_bounds(plan);
    const bool is_listing = emit_ == Emit::vectors;
    const auto reject_unless_emit = [&](const char* emit, const char* name, bool is_invalid) {
      if (is_invalid) throw JobError(plan.where(name), name, " applies only to emit: ", emit);
    };
    reject_unless_emit("count", "digits", is_listing && digits_);
    reject_unless_emit("count", "modulus", is_listing && modulus_);
    reject_unless_emit("vectors", "skip", !is_listing && skip_ > 0);
    reject_unless_emit("vectors", "limit", !is_listing && limit_);
    return is_listing ? plan_listing(plan) : plan_counts(plan);
  }

  double cpu_seconds() const {
    if (emit_ == Emit::vectors) return 0.4e-9 * result_bytes();
    // Only the table of 64-bit counts benefits from a GPU.
    return uses_word_table(false, HUGE_VAL) ? estimate_distribution_cost(equation_, false).seconds : 0;
  }
  double result_bytes() const {
    return emit_ == Emit::vectors ? estimate_listing_bytes(rows_) : 16 * to_double(rows_);
  }

  template <class Exec>
  Table run(const Exec& exec) const {
    if (emit_ == Emit::vectors) return {"vector", list_part(exec)};
    exec.require_room(result_bytes(), text("the counts of ", rows_, " sums"));
    Table table(static_cast<int64_t>(rows_));
    if (!sum_) table.add("sum", exec.tabulate(table.rows, Progression{static_cast<int64_t>(min_sum_), 1}));
    return table.with("count", compute_counts(exec));
  }

 private:
  enum class Emit : uint8_t { count, vectors };

  // ---- Planning ----

  void read_bounds(const Plan& plan) {
    const auto broadcast_bounds = [&](const char* name, std::vector<int64_t>& bounds) {
      if (!plan.where(name).is_list()) bounds.assign(static_cast<size_t>(length_), int64_t{bounds.front()});
      if (std::ssize(bounds) == length_) return;
      throw JobError(plan.where(name), name, " has ", bounds.size(), " values, but length is ", length_);
    };
    broadcast_bounds("min", mins_);
    broadcast_bounds("max", maxes_);
    for (size_t i = 0; i < mins_.size(); ++i) {
      if (mins_[i] > maxes_[i]) {
        throw JobError(plan.where("max"), "max (", maxes_[i], ") is below min (", mins_[i], ") at position ", i);
      }
      widths_.push_back(static_cast<uint64_t>(Int128{maxes_[i]} - mins_[i]));
      min_sum_ += mins_[i];
    }
    equation_ = Equation(widths_);
    is_reachable_ = !sum_ || (*sum_ >= min_sum_ && *sum_ <= min_sum_ + equation_.span);
  }

  Schema plan_counts(const Plan& plan) {
    const Field count{"count", digits_ ? Kind::text : get_count_kind()};
    if (sum_) {
      equation_.target = is_reachable_ ? equation_.reflect_to_lower_half(*sum_ - min_sum_) : 0;
      rows_ = 1;
      return {count};
    }
    if (min_sum_ < INT64_MIN || min_sum_ + equation_.span > INT64_MAX) {
      throw JobError(plan.where("max"), "the possible sums do not all fit in int64; give a sum");
    }
    rows_ = equation_.span + 1;
    return {{"sum", Kind::int64}, count};
  }

  Schema plan_listing(Plan& plan) {
    if (!sum_) throw JobError(plan.where("emit"), "emit: vectors needs a sum");
    const auto skip = static_cast<Uint128>(skip_);
    if (is_reachable_ && limit_ != 0) {
      ranking_ = RankingTables(widths_, *sum_ - min_sum_, skip + limit_.value_or(INT64_MAX));
    }
    rows_ = static_cast<Int128>(greatest(ranking_.vector_count, skip) - skip);
    if (result_bytes() > max_listing_bytes) {
      throw JobError(plan.where("emit"), std::setprecision(3), "the list would have ",
                     rows_ == INT64_MAX ? "over " : "", to_double(rows_), " rows and take ", result_bytes(),
                     " bytes, and the limit is ", max_listing_bytes, "; take a slice with skip and limit");
    }
    plan.split(Split::source);
    return {{"vector", Type(Kind::int64).listed()}};
  }

  Kind get_count_kind() const { return modulus_ > uint64_t{1} << 63 ? Kind::uint64 : Kind::int64; }

  // ---- Counting ----

  bool uses_word_table(bool on_gpu, double memory) const {
    if (!sum_) return modulus_ || !digits_;
    return modulus_ && get_seconds_if_fits(estimate_distribution_cost(equation_, on_gpu), memory) <
                           get_seconds_if_fits(estimate_inclusion_exclusion_cost(equation_, false), max_host_bytes);
  }

  template <class Exec>
  Column compute_counts(const Exec& exec) const {
    if (!is_reachable_) return make_count_column(exec, "0");
    if (!modulus_ && !digits_ && must_overflow_int64()) throw Error(int64_overflow_message);
    if (uses_word_table(exec.on_gpu(), to_double(exec.memory_limit()))) return count_by_word_table(exec);
    if (!sum_) return exec.column(compute_exact_distribution());
    if (!modulus_) return make_count_column(exec, compute_exact_count());
    require_cost_within_limits(estimate_inclusion_exclusion_cost(equation_, false), max_host_bytes,
                               "use fewer different bounds, or a smaller sum");
    return make_count_column(exec, std::to_string(count_modulo_by_inclusion_exclusion(equation_, *modulus_)));
  }

  // A lower bound that avoids a long computation which could only overflow. Counts increase up to the target, so
  // its count is at least that of the 0/1 vectors with any smaller sum, and the central count is at least the mean.
  bool must_overflow_int64() const {
    const double positions = to_double(equation_.positions),
                 ones = to_double(least<Int128>(equation_.target, equation_.positions / 2));
    if (estimate_binomial_bits(positions - ones, ones) - std::log2(positions + 1) > 64) return true;
    return equation_.target == equation_.span / 2 &&
           equation_.estimate_total_bits() - std::log2(to_double(equation_.span) + 1) > 64;
  }

  std::string compute_exact_count() const {
    const Cost inclusion_exclusion_cost = estimate_inclusion_exclusion_cost(equation_, true),
               table_cost = estimate_exact_table_cost(equation_, 1);
    const bool uses_table = get_seconds_if_fits(table_cost, max_host_bytes) <
                            get_seconds_if_fits(inclusion_exclusion_cost, max_host_bytes);
    require_cost_within_limits(uses_table ? table_cost : inclusion_exclusion_cost, max_host_bytes,
                               "a count with a modulus is cheaper");
    if (!uses_table) return count_exact_by_inclusion_exclusion(equation_);
    return count_exact_by_table(equation_, static_cast<int64_t>(equation_.target)).front();
  }

  std::vector<std::string> compute_exact_distribution() const {
    require_cost_within_limits(estimate_exact_table_cost(equation_, to_double(rows_)), max_host_bytes,
                               "give a sum or a modulus");
    std::vector<std::string> counts = count_exact_by_table(equation_, 0);
    counts.reserve(static_cast<size_t>(rows_));
    while (std::ssize(counts) < rows_)
      counts.push_back(counts[static_cast<size_t>(equation_.span) - counts.size()]);
    return counts;
  }

  template <class Exec>
  Column count_by_word_table(const Exec& exec) const {
    require_cost_within_limits(estimate_distribution_cost(equation_, exec.on_gpu()), to_double(exec.memory_limit()),
                               exec.on_gpu() ? "use fewer or narrower elements" : "a GPU is many times faster");
    const std::optional<Array<uint64_t>> lower_half = compute_distribution(exec, equation_, modulus_);
    if (!lower_half) throw Error(int64_overflow_message);
    const auto rows = static_cast<int64_t>(rows_), target = static_cast<int64_t>(equation_.target);
    const Array<uint64_t> counts =
        exec.array(rows, MirroredCount{lower_half->data(), sum_ ? target : 0, sum_ ? 2 * target : rows - 1});
    if (!digits_) return {get_count_kind(), rows, counts};
    std::vector<std::string> strings;
    for (const uint64_t count : exec.download(counts.data(), rows)) strings.push_back(std::to_string(count));
    return exec.column(strings);
  }

  Column make_count_column(const Context& context, const std::string& count) const {
    if (digits_) return context.column(std::vector{count});
    uint64_t value = 0;
    const bool parsed = std::from_chars(count.data(), count.data() + count.size(), value).ec == std::errc();
    if (!parsed || (get_count_kind() == Kind::int64 && value > INT64_MAX)) throw Error(int64_overflow_message);
    return {get_count_kind(), 1, context.upload(std::vector{value})};
  }

  // ---- Listing ----

  double estimate_listing_bytes(Int128 rows) const { return to_double(rows) * 8 * to_double(length_ + 1); }

  template <class Exec>
  Column list_part(const Exec& exec) const {
    const Int128 first = rows_ * exec.part() / exec.parts();
    const auto rows = static_cast<int64_t>(rows_ * (exec.part() + 1) / exec.parts() - first);
    exec.require_room(estimate_listing_bytes(rows), text(rows, " vectors"));
    const Array<int64_t> elements = list_vectors(exec, ranking_, mins_, static_cast<Uint128>(skip_) + first, rows);
    const Column offsets = make_positions(exec, rows + 1, elements.size(), Progression{0, length_});
    return Column(Kind::int64, elements.size(), elements).nested(rows, offsets.values);
  }

  int64_t length_ = 0;
  std::vector<int64_t> mins_{0}, maxes_;
  std::optional<Int128> sum_;
  Emit emit_ = Emit::count;
  bool digits_ = false;
  std::optional<uint64_t> modulus_;
  Int128 skip_ = 0;
  std::optional<int64_t> limit_;

  std::vector<uint64_t> widths_;
  Int128 min_sum_ = 0;
  bool is_reachable_ = true;
  Int128 rows_ = 0;
  Equation equation_;
  RankingTables ranking_;
};

}  // namespace
}  // namespace warpline::vectors

WARPLINE_PLUGIN("bounded_vectors", warpline::vectors::BoundedVectors)
