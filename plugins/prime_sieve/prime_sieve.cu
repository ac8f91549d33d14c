// prime_sieve: counts or lists the primes in a range, by window and by residue class. This file holds the plugin
// interface: parameters, result tables and partitioning. The algorithm starts in sieve.cuh.
#include "sieve.cuh"
#include "warpline/plugin.hpp"

namespace warpline::primes {

// An explicit list of residues, or the coprime residues in [from, to].
struct Residues {
  std::vector<uint64_t> explicit_residues;
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;
};

struct ResidueRange : Residues {
  void declare(Declaration& d) {
    d.optional("from", from, "The lowest residue");
    d.required("to", to, "The highest residue");
  }
};

}  // namespace warpline::primes

template <>
struct warpline::Parameter<warpline::primes::Residues> {
  using List = Parameter<std::vector<uint64_t>>;
  using Range = Parameter<primes::ResidueRange>;

  static primes::Residues read(Node node, const Limits& limits) {
    if (node.is_map()) return Range::read(node, limits);
    if (node.is_list() && node.size() == 0) throw JobError(node, "expected at least one residue");
    return {List::read(node, limits)};
  }
  static std::string schema(const Limits& limits) {
    return text(R"("title":"list of integers, or {from, to}","anyOf":[{)", List::schema(limits), "},{",
                Range::schema(limits), "}]");
  }
};

namespace warpline::primes {
namespace {

struct WindowStart {
  Windows windows;
  int64_t class_count;

  WARPLINE_HD uint64_t operator()(int64_t row) const {
    return windows.start + static_cast<uint64_t>(row / class_count) * windows.width;
  }
};

struct ClassResidue {
  const uint64_t* residues;
  int64_t class_count;

  WARPLINE_HD uint64_t operator()(int64_t row) const { return residues[row % class_count]; }
};

class PrimeSieve {
 public:
  void declare(Declaration& d) {
    d.summary("Counts or lists the primes in a range, by window and by residue class.");
    d.example("to: 1e9\nmodulus: 10\nwindow: 1e8");
    d.optional("from", range_.from, "The first number of the range");
    d.required("to", range_.to, "The last number of the range, up to 2^64-1");
    d.optional("emit", emit_, "Whether to count the primes or list them", one_of({"count", "primes"}));
    d.optional("modulus", modulus_, "Keeps the primes in classes modulo this, and counts each class apart",
               at_least(1));
    d.optional("residues", residues_,
               "The classes: a list, or the coprime ones in a range; by default all coprime ones");
    d.optional("window", window_, "Counts each run of this many numbers apart, starting at `from`", at_least(1));
  }

  Schema plan(Plan& plan) {
    if (range_.from > range_.to) {
      throw JobError(plan.where("from"), "from (", range_.from, ") is above to (", range_.to, ")");
    }
    classes_ = make_classes(plan);
    if (emit_ == Emit::primes && window_)
      throw JobError(plan.where("window"), "window applies only to emit: count");
    constexpr double max_result_bytes = 1e15;  // even if the result streams
    if (result_bytes() > max_result_bytes) {
      throw JobError(plan.where("to"), std::setprecision(3), describe_result(range_), " would take ",
                     result_bytes(), " bytes, and the limit is ", max_result_bytes);
    }
    if (emit_ == Emit::primes) {
      plan.split(Split::source);
      return {{"prime", Kind::uint64}};
    }
    // If the table is small, each part counts a subrange into a full table, and the tables are summed. Otherwise
    // each part takes whole windows.
    constexpr int min_windows_to_split = 1024;
    constexpr double max_mergeable_rows = 1 << 20;
    plan.split(count_windows(range_) < min_windows_to_split && estimate_rows(range_) <= max_mergeable_rows
                   ? Split::mergeable
                   : Split::source);
    Schema columns;
    for (const std::string& key : get_key_names()) columns.set({key, Kind::uint64});
    return columns.with("count", Kind::int64);
  }

  double cpu_seconds() const { return sum_seconds(plan_intervals(make_request(range_), make_cpu_model(1))); }
  double result_bytes() const { return estimate_bytes(range_); }

  template <class Exec>
  Table run(const Exec& exec) const {
    if (emit_ == Emit::count) {
      const std::optional<Range> part = get_part_range(exec, window_ ? Uint128{*window_} : range_.size());
      return count_by_class(exec, part, part);
    }
    const std::optional<Range> part = get_part_range(exec, 1);
    if (!part) return {"prime", exec.column(std::vector<uint64_t>())};
    require_result_memory(exec, *part);
    const PrimeList<uint64_t> list = list_primes<uint64_t>(exec, make_request(*part), exec.memory_limit(), true);
    return {"prime", Column(Kind::uint64, list.size, list.values)};
  }

  template <class Exec>
  Table partial(const Exec& exec, const Tables&) const {
    return count_by_class(exec, range_, get_part_range(exec, 1));
  }
  Table merge(const Context& context, const Table& counts) const {
    return context.reduce(counts.only(get_key_names()), counts.only({"count"}), {{"count", Function::sum, 0}});
  }
  static Table finish(const Context&, const Table& counts) { return counts; }

 private:
  enum class Emit : uint8_t { count, primes };

  ResidueClasses make_classes(const Plan& plan) const {
    if (!residues_) return ResidueClasses::make_coprime(modulus_.value_or(1));
    if (!modulus_) throw JobError(plan.where("residues"), "residues needs a modulus");
    const auto& [explicit_residues, from, to] = *residues_;
    if (const uint64_t residue = explicit_residues.empty() ? from : std::ranges::max(explicit_residues);
        residue >= *modulus_) {
      throw JobError(plan.where("residues"), "the residue ", residue, " is not below the modulus, ", *modulus_);
    }
    if (from > to) throw JobError(plan.where("residues"), "residues: from (", from, ") is above to (", to, ")");
    return explicit_residues.empty() ? ResidueClasses::make_coprime(*modulus_, {from, least(to, *modulus_ - 1)})
                                     : ResidueClasses::make_explicit(*modulus_, explicit_residues);
  }

  std::vector<std::string> get_key_names() const {
    std::vector<std::string> names;
    if (window_) names.emplace_back("start");
    if (modulus_) names.emplace_back("residue");
    return names;
  }

  SieveRequest make_request(Range range) const {
    return {range, classes_, emit_ == Emit::primes, window_.value_or(0)};
  }
  Uint128 count_windows(Range range) const { return window_ ? ceil_div(range.size(), *window_) : 1; }

  // Returns this part's subrange, in whole multiples of `unit`, or nullopt if it is empty because there are more
  // parts than units.
  std::optional<Range> get_part_range(const Context& context, Uint128 unit) const {
    const Uint128 unit_count = ceil_div(range_.size(), unit);
    const auto get_boundary = [&](int64_t part) {
      return least(unit_count * part / context.parts() * unit, range_.size());
    };
    const Uint128 begin = get_boundary(context.part()), end = get_boundary(context.part() + 1);
    if (begin == end) return std::nullopt;
    return Range{range_.from + static_cast<uint64_t>(begin), range_.from + static_cast<uint64_t>(end - 1)};
  }

  double estimate_rows(Range range) const {
    if (emit_ == Emit::primes) return estimate_prime_count(range, classes_);
    return static_cast<double>(count_windows(range)) * classes_.estimate_count();
  }
  double estimate_bytes(Range range) const {
    return estimate_rows(range) * 8 * static_cast<double>(emit_ == Emit::primes ? 1 : get_key_names().size() + 1);
  }

  std::string describe_result(Range range) const {
    return text(std::setprecision(3), "about ", estimate_rows(range),
                emit_ == Emit::primes ? " primes" : " counts");
  }
  void require_result_memory(const Context& context, Range range) const {
    context.require_room(estimate_bytes(range), describe_result(range));
  }

  // Returns a row for each window of `output_range` and each class, with the count of the primes in `sieve_range`.
  template <class Exec>
  Table count_by_class(const Exec& exec, std::optional<Range> output_range,
                       std::optional<Range> sieve_range) const {
    if (output_range) require_result_memory(exec, *output_range);
    const ClassIndex index(exec, output_range ? classes_ : ResidueClasses());
    const int64_t rows = output_range ? static_cast<int64_t>(count_windows(*output_range)) * index.count() : 0;
    const Windows windows{output_range.value_or(range_).from, window_.value_or(0)};
    const Array<int64_t> counts = exec.template zeros<int64_t>(rows);
    if (sieve_range && rows > 0) {
      const PrimeCounter counter{windows, index.finder(), index.count(), counts.data()};
      run_sieve(exec, make_request(*sieve_range), exec.memory_limit() - counts.bytes() - index.bytes(), true,
                [&](const Slab& slab, bool by_class) { count_primes(exec, slab, by_class, counter); });
    }
    Table table(rows);
    if (window_) table.add("start", exec.tabulate(rows, WindowStart{windows, index.count()}));
    if (modulus_) table.add("residue", exec.tabulate(rows, ClassResidue{index.finder().residues, index.count()}));
    return table.with("count", Column(Kind::int64, rows, counts));
  }

  Range range_;
  Emit emit_ = Emit::count;
  std::optional<uint64_t> modulus_, window_;
  std::optional<Residues> residues_;
  ResidueClasses classes_;
};

}  // namespace
}  // namespace warpline::primes

WARPLINE_PLUGIN("prime_sieve", warpline::primes::PrimeSieve)
