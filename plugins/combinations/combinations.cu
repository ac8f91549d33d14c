// combinations: lexicographic unranking in the combinatorial number system. Each pair or triple is computed from
// its rank alone, so the load is balanced over threads for any distribution of list lengths.
#include <warpline/plugin.hpp>
#include <warpline/segments.hpp>

namespace {

// Returns n choose k, for k in [1, 3].
WARPLINE_HD int64_t binomial(int64_t n, int k) {
  if (k == 1) return n;
  const int64_t pairs = n * (n - 1) / 2;
  return k == 2 ? pairs : pairs * (n - 2) / 3;
}

// Returns the largest n for which binomial(n, k) <= `limit`.
WARPLINE_HD int64_t invert_binomial(int64_t limit, int k) {
  if (k == 1) return limit;
  const auto limit_as_float = static_cast<float>(limit);
  int64_t n = wl::greatest<int64_t>(
      k - 1, static_cast<int64_t>(k == 2 ? ::sqrtf(2 * limit_as_float) : ::cbrtf(6 * limit_as_float)) + k - 1);
  while (binomial(n, k) > limit) --n;
  while (binomial(n + 1, k) <= limit) ++n;
  return n;
}

struct CountCombinations {
  wl::Segments lists;
  int k;

  WARPLINE_HD int64_t operator()(int64_t row) const { return binomial(lists.length(row), k); }
};

// Uses floating point, so that the total cannot overflow.
struct ApproximateTotal {
  double count = 0;

  WARPLINE_HD void merge(const ApproximateTotal& other) { count += other.count; }
};

struct EstimateCombinations {
  wl::Segments lists;
  int k;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, ApproximateTotal& total) const {
    batch.each([&](int, int64_t row) {
      const auto n = static_cast<double>(lists.length(row));
      total.count += n * (n - 1) / 2 * (k == 3 ? (n - 2) / 3 : 1);
    });
  }
};

// With ranks counted from the last combination and positions from the list's end, lexicographic order is the order
// of the combinatorial number system.
struct Unrank {
  wl::Segments lists;
  wl::RowFinder row_finder;
  int k;
  int64_t* positions[3];

  WARPLINE_HD void operator()(int64_t i) const {
    const int64_t row = row_finder(i), last = lists.length(row) - 1;
    int64_t rank = row_finder.segments.end(row) - 1 - i;
    for (int member = 0; member < k; ++member) {
      const int64_t from_end = invert_binomial(rank, k - member);
      positions[member][i] = last - from_end;
      rank -= binomial(from_end, k - member);
    }
  }
};

struct Combinations {
  wl::Formula of;
  std::vector<std::string> names;
  wl::Expression list;

  void declare(wl::Declaration& d) {
    d.summary("Adds lists of the positions of every pair or triple within a list, in lexicographic order");
    d.required("of", of, "The list");
    d.required("as", names, "Two or three names, for the positions i < j < k");
    d.example("of: pt\nas: [i, j]");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    list = plan.expression(of);
    if (!list.type().is_list) throw wl::JobError(of, "'", list.str(), "' is ", list.type(), ", not a list");
    wl::Schema output = plan.input(), added;
    for (const std::string& name : names) added.set({name, wl::Type(wl::Kind::int64).listed()});
    if (names.size() < 2 || names.size() > 3 || added.width() != names.size())
      throw wl::JobError(plan.where("as"), "`as` takes two or three different names");
    for (const wl::Field& field : added) output.set(field);
    return output;
  }

  double cpu_seconds(double values) const { return 20e-9 * values; }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Table& input) const {
    const wl::Column lists = exec.evaluate(list, input, list.str());
    const int k = static_cast<int>(names.size());
    const double count =
        exec.fold_batches(input.rows, ApproximateTotal{}, EstimateCombinations{lists.segments(), k}).count;
    exec.require_room(8 * k * count,
                      wl::text("the ", static_cast<wl::Int128>(wl::least(count, 1e38)), " combinations"));

    const wl::ListShape shape = wl::shape_from_lengths(exec, input.rows, CountCombinations{lists.segments(), k});
    const wl::RowIndex rows(exec, shape.segments());
    Unrank unrank{lists.segments(), rows.finder(), k, {}};
    wl::Table result = input;
    for (int member = 0; member < k; ++member) {
      const wl::Array<int64_t> positions = exec.template allocate<int64_t>(shape.size);
      unrank.positions[member] = positions.data();
      result.set(names[member], shape.fill({wl::Kind::int64, shape.size, positions}, lists.list_validity));
    }
    exec.for_each(shape.size, unrank);
    return result;
  }
};

}  // namespace

WARPLINE_PLUGIN("combinations", Combinations)
