// Compares bounded_vectors with brute force for small problems, and with big-integer dynamic programming for larger
// ones.
#include <boost/multiprecision/cpp_int.hpp>
#include <numeric>

#include "support/values.hpp"

namespace warpline::testing {
namespace {

using BigInt = boost::multiprecision::cpp_int;
using Vector = std::vector<int64_t>;

Table run_request(const std::string& request) {
  return workbench().run("{plugin: bounded_vectors, " + request + "}");
}
Json get_counts(const std::string& request) { return values_of(run_request(request)["count"]); }
Json list_vectors(const std::string& request) {
  return values_of(run_request(request + ", emit: vectors")["vector"]);
}

struct Bounds {
  Vector mins, maxes;

  Bounds(Random& random, int64_t length, int64_t max_width) {
    const bool has_equal_widths = random.chance(0.3);
    for (int64_t i = 0; i < length; ++i) {
      mins.push_back(random.between(-3, 3));
      maxes.push_back(mins.back() + (has_equal_widths ? max_width : random.between(0, max_width)));
    }
  }

  std::string to_yaml() const {
    return text("length: ", mins.size(), ", min: ", Json(mins).dump(), ", max: ", Json(maxes).dump());
  }
  int64_t min_sum() const { return std::reduce(mins.begin(), mins.end()); }
  int64_t max_sum() const { return std::reduce(maxes.begin(), maxes.end()); }

  // In lexicographic order.
  std::vector<Vector> enumerate_with_sum(int64_t sum) const {
    std::vector<Vector> result;
    for (Vector vector = mins;;) {
      if (std::reduce(vector.begin(), vector.end()) == sum) result.push_back(vector);
      size_t i = vector.size();
      for (; i > 0 && vector[i - 1] == maxes[i - 1]; --i) vector[i - 1] = mins[i - 1];
      if (i == 0) return result;
      ++vector[i - 1];
    }
  }
};

// For each position, the number of suffixes that start there, by sum.
class SuffixCountTable {
 public:
  explicit SuffixCountTable(const Bounds& bounds) : bounds_(bounds), counts_(bounds.mins.size() + 1) {
    counts_.back()[0] = 1;
    for (size_t i = bounds.mins.size(); i-- > 0;) {
      for (const auto& [sum, count] : counts_[i + 1]) {
        for (int64_t value = bounds.mins[i]; value <= bounds.maxes[i]; ++value) counts_[i][sum + value] += count;
      }
    }
  }

  const std::map<int64_t, BigInt>& get_counts_by_sum() const { return counts_[0]; }

  Vector unrank(int64_t sum, BigInt rank) const {
    Vector vector = bounds_.mins;
    for (size_t i = 0; i < vector.size(); sum -= vector[i++]) {
      for (;; ++vector[i]) {
        const auto count = counts_[i + 1].find(sum - vector[i]);
        if (count == counts_[i + 1].end()) continue;
        if (rank < count->second) break;
        rank -= count->second;
      }
    }
    return vector;
  }

 private:
  Bounds bounds_;
  std::vector<std::map<int64_t, BigInt>> counts_;
};

TEST_CASE("bounded_vectors: small problems by brute force") {
  Random random(1);
  for (int round = 0; round < 150; ++round) {
    const Bounds bounds(random, random.between(0, 6), random.between(0, 4));
    const int64_t sum = random.between(bounds.min_sum() - 1, bounds.max_sum() + 1);
    const std::string request = text(bounds.to_yaml(), ", sum: ", sum);
    INFO(request);
    std::vector<Vector> expected = bounds.enumerate_with_sum(sum);
    CHECK_SAME(get_counts(request), {expected.size()});
    CHECK_SAME(list_vectors(request), expected);

    const int64_t skip = random.between(0, std::ssize(expected) + 1), limit = random.between(0, 20);
    expected.erase(expected.begin(), expected.begin() + least(skip, std::ssize(expected)));
    expected.resize(least(limit, std::ssize(expected)));
    CHECK_SAME(list_vectors(text(request, ", skip: ", skip, ", limit: ", limit)), expected);
  }
}

TEST_CASE("bounded_vectors: counts of any size and modulus") {
  Random random(2);
  for (int round = 0; round < 60; ++round) {
    const bool is_long = round % 2 == 0;
    const Bounds bounds(random, random.between(0, is_long ? 60 : 5), random.between(1, is_long ? 6 : 120));
    const auto modulus = random.pick<uint64_t>({1, 720'720, 1'000'000'007, uint64_t{1} << 63, UINT64_MAX});
    const SuffixCountTable table(bounds);
    Json sums, digits, remainders, int64_counts;
    bool fits = true;
    for (const auto& [sum, count] : table.get_counts_by_sum()) {
      sums.push_back(sum);
      digits.push_back(count.str());
      remainders.push_back(static_cast<uint64_t>(BigInt(count % modulus)));
      int64_counts.push_back(count <= INT64_MAX ? Json(static_cast<int64_t>(count)) : Json());
      fits &= count <= INT64_MAX;
    }
    const std::string request = bounds.to_yaml(), modulo = text(", modulus: ", modulus);
    INFO(request, modulo);
    CHECK_SAME(values_of(run_request(request + modulo)["sum"]), sums);
    CHECK_SAME(get_counts(request + modulo), remainders);
    CHECK_SAME(get_counts(request + ", digits: true"), digits);
    if (fits) CHECK_SAME(get_counts(request), int64_counts);
    if (!fits) CHECK_FAILS(get_counts(request), "digits: true");

    const auto row = static_cast<size_t>(random.between(0, std::ssize(sums) - 1));
    const std::string single_sum_request = text(request, ", sum: ", sums[row].dump());
    CHECK_SAME(get_counts(single_sum_request + modulo), Json::array({remainders[row]}));
    CHECK_SAME(get_counts(single_sum_request + ", digits: true"), Json::array({digits[row]}));
    if (!int64_counts[row].is_null()) CHECK_SAME(get_counts(single_sum_request), Json::array({int64_counts[row]}));
    if (int64_counts[row].is_null()) CHECK_FAILS(get_counts(single_sum_request), "digits: true");
  }
}

TEST_CASE("bounded_vectors: the methods agree on large problems") {
  const std::string bounds = "length: 200, max: 300";
  const BigInt exact(get_counts(bounds + ", sum: 29000, digits: true")[0].get<std::string>());
  for (const uint64_t modulus : {uint64_t{1'000'000'000}, (uint64_t{1} << 61) - 1}) {
    const Json expected = {static_cast<uint64_t>(BigInt(exact % modulus))};
    CHECK_SAME(get_counts(text(bounds, ", sum: 29000, modulus: ", modulus)), expected);
    CHECK_SAME(get_counts(text(bounds, ", modulus: ", modulus))[29000], expected[0]);
  }
  // There are 3m^2 + 3m + 1 vectors of three elements in [-m, m] with the sum 0.
  const BigInt m = INT64_MAX, count = 3 * m * m + 3 * m + 1;
  const std::string widest_request = text("length: 3, min: ", -INT64_MAX, ", max: ", INT64_MAX, ", sum: 0");
  CHECK_SAME(get_counts(widest_request + ", digits: true"), Json::array({count.str()}));
  CHECK_SAME(get_counts(widest_request + ", modulus: 1e18"),
             {static_cast<uint64_t>(BigInt(count % 1'000'000'000'000'000'000))});
}

TEST_CASE("bounded_vectors: slices of long lists, of short and long vectors") {
  Random random(3);
  for (const int64_t length : {3, 9, 21, 40, 67, 131, 150}) {
    for (int round = 0; round < 3; ++round) {
      const Bounds bounds(random, length, length == 3 ? 300 : 3);
      const SuffixCountTable table(bounds);
      const int64_t sum =
          std::vector{bounds.min_sum() + 4, (bounds.min_sum() + bounds.max_sum()) / 2, bounds.max_sum() - 4}[round];
      const BigInt& count = table.get_counts_by_sum().at(sum);
      const BigInt skip = std::min<BigInt>(count, BigInt(1) << 100) * random.between(0, 99) / 100;
      const std::string request =
          text(bounds.to_yaml(), ", sum: ", sum, ", skip: ", skip.str(), ", limit: 20000, emit: vectors");
      INFO(request);
      const Column list = run_request(request)["vector"];
      REQUIRE(list.rows == static_cast<int64_t>(std::min<BigInt>(count - skip, 20'000)));

      // If the first and last rows are correct, and the rows between are valid and ascending, none is missing.
      const Vector elements = workbench().context.download(list.values.as<int64_t>(), list.size);
      const auto row = [&](int64_t i) {
        return Vector(elements.begin() + i * length, elements.begin() + (i + 1) * length);
      };
      CHECK_SAME(row(0), table.unrank(sum, skip));
      CHECK_SAME(row(list.rows - 1), table.unrank(sum, skip + list.rows - 1));
      bool is_valid = true;
      for (int64_t i = 1; i < list.rows; ++i) {
        const Vector vector = row(i);
        is_valid &= row(i - 1) < vector && std::reduce(vector.begin(), vector.end()) == sum &&
                    std::ranges::equal(bounds.mins, vector, std::less_equal()) &&
                    std::ranges::equal(vector, bounds.maxes, std::less_equal());
      }
      CHECK(is_valid);
    }
  }
}

TEST_CASE("bounded_vectors: slices of wide elements") {
  for (const int64_t m : {int64_t{60'000}, int64_t{4'000'000'000}, int64_t{1'000'000'000'000'000}}) {
    // There are (m + 1)(m + 2) / 2 - 6 vectors whose first element is below m - 2.
    const Int128 skip = Int128{m + 1} * (m + 2) / 2 - 6;
    const std::vector<Vector> last = {{m - 2, 0, 2}, {m - 2, 1, 1}, {m - 2, 2, 0},
                                      {m - 1, 0, 1}, {m - 1, 1, 0}, {m, 0, 0}};
    const bool is_within_limit = skip < (Int128{1} << 126) / m;
    if (is_within_limit)
      CHECK_SAME(list_vectors(text("length: 3, max: ", m, ", sum: ", m, ", skip: ", skip)), last);
    std::vector<Vector> first;
    for (int64_t i = 0; i < 5000; ++i) first.push_back({0, i, m - i});
    CHECK_SAME(list_vectors(text("length: 3, max: ", m, ", sum: ", m, ", limit: 5000")), first);
  }
}

TEST_CASE("bounded_vectors: very long vectors, of each element size") {
  for (const auto& [length, sum] :
       {std::pair<int64_t, int64_t>{301, 9'999}, {301, 70'000}, {301, 5'000'000'000}, {1601, 5'000'000'000}}) {
    const int64_t rows = 3000;
    const Column list = run_request(
        text("length: ", length, ", max: ", sum, ", sum: ", sum, ", emit: vectors, limit: ", rows))["vector"];
    Vector expected(static_cast<size_t>(rows * length));
    for (int64_t row = 0; row < rows; ++row) {
      expected[(row + 1) * length - 2] = row;
      expected[(row + 1) * length - 1] = sum - row;
    }
    CHECK((workbench().context.download(list.values.as<int64_t>(), list.size) == expected));
  }
}

TEST_CASE("bounded_vectors: partitioned runs equal a single run") {
  for (const char* slice : {"skip: 10, limit: 1000", "limit: 3"}) {
    Workbench::Prepared step(
        workbench(), text("{plugin: bounded_vectors, length: 6, max: 5, sum: 14, emit: vectors, ", slice, "}"), {});
    std::vector<Table> parts;
    for (int part = 0; part < 7; ++part) parts.push_back(step.run(WL_RUN, part, 7));
    CHECK_SAME(values_of(workbench().context.concat(parts)["vector"]), values_of(step.run()["vector"]));
  }
}

TEST_CASE("bounded_vectors: invalid and oversized requests are rejected") {
  CHECK_FAILS(run_request("length: 3, max: [1, 2]"), "max has 2 values, but length is 3");
  CHECK_FAILS(run_request("length: 2, min: [0, 5], max: 4"), "below min (5) at position 1");
  CHECK_FAILS(run_request("length: 2, max: 4, emit: vectors"), "needs a sum");
  CHECK_FAILS(run_request("length: 2, max: 4, limit: 1"), "only to emit: vectors");
  CHECK_FAILS(run_request("length: 2, max: 4, sum: 1, emit: vectors, modulus: 7"), "only to emit: count");
  CHECK_FAILS(run_request("length: 3, max: 2^62"), "do not all fit in int64");
  CHECK_FAILS(run_request("length: 2, max: 1e15"), "sums would take");
  CHECK_FAILS(run_request("length: 1e6, max: 9, sum: 4e6"), "digits: true");
  CHECK_FAILS(run_request("length: 1e6, max: 9, sum: 4e6, digits: true"), "the limit is");
  CHECK_FAILS(run_request("length: 30, max: 9, sum: 100, emit: vectors"), "take a slice");
  CHECK_FAILS(run_request("length: 20, max: 1e18, sum: 1e18, emit: vectors, limit: 1"), "less than 2^63-1");
}

}  // namespace
}  // namespace warpline::testing
