// Compares prime_sieve with Miller-Rabin for sparse and narrow requests, and with a reference sieve of Eratosthenes
// for long ranges.
#include <numeric>
#include <set>

#include "support/values.hpp"

namespace warpline::testing {
namespace {

using Numbers = std::vector<uint64_t>;

bool is_prime(uint64_t n) {
  static const Numbers bases = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
  for (const uint64_t base : bases) {
    if (n < 2 || n % base == 0) return n == base;
  }
  const auto multiply = [&](uint64_t a, uint64_t b) { return static_cast<uint64_t>(Uint128{a} * b % n); };
  const int trailing_zeros = std::countr_zero(n - 1);
  return std::ranges::all_of(bases, [&](uint64_t base) {
    uint64_t x = 1;
    for (uint64_t exponent = (n - 1) >> trailing_zeros; exponent > 0; exponent /= 2, base = multiply(base, base)) {
      if (exponent % 2 != 0) x = multiply(x, base);
    }
    if (x == 1) return true;
    for (int i = 1; i < trailing_zeros && x != n - 1; ++i) x = multiply(x, x);
    return x == n - 1;
  });
}

Numbers run_reference_sieve(uint64_t from, uint64_t to) {
  std::vector<uint8_t> composite(to - from + 1);
  for (const uint64_t p : to < 4 ? Numbers() : run_reference_sieve(2, static_cast<uint64_t>(std::sqrt(to)))) {
    for (uint64_t n = std::max(p, ceil_div(from, p)) * p; n <= to; n += p) composite[n - from] = 1;
  }
  Numbers primes;
  for (uint64_t n = std::max<uint64_t>(from, 2); n <= to; ++n) {
    if (composite[n - from] == 0) primes.push_back(n);
  }
  return primes;
}

Numbers download_numbers(const Column& column, Workbench& bench = workbench()) {
  return bench.context.download(column.values.as<uint64_t>(), column.rows);
}

struct Query {
  uint64_t from = 0, to = 0;
  uint64_t modulus = 1;
  std::set<uint64_t> residues = {0};
  std::string classes{};  // the step's `modulus` and `residues` parameters, as YAML

  Query& with_coprime(uint64_t new_modulus, uint64_t low, uint64_t high) {
    modulus = new_modulus;
    residues.clear();
    for (uint64_t residue = low; residue <= high; ++residue) {
      if (std::gcd(residue, modulus) == 1) residues.insert(residue);
    }
    classes = text(", modulus: ", new_modulus,
                   high - low + 1 == new_modulus ? "" : text(", residues: {from: ", low, ", to: ", high, "}"));
    return *this;
  }
  Query& with_explicit(uint64_t new_modulus, const Numbers& explicit_residues) {
    modulus = new_modulus;
    residues = {explicit_residues.begin(), explicit_residues.end()};
    classes = text(", modulus: ", new_modulus, ", residues: ", Json(explicit_residues).dump());
    return *this;
  }

  std::string format_step(const std::string& extra_parameters) const {
    return text("{plugin: prime_sieve, from: ", from, ", to: ", to, classes, extra_parameters, "}");
  }

  Numbers list_reference_primes() const {
    Numbers primes;
    for (Uint128 origin = from - from % modulus; origin <= to; origin += modulus) {
      for (const uint64_t residue : residues) {
        const Uint128 n = origin + residue;
        if (n >= from && n <= to && is_prime(static_cast<uint64_t>(n))) primes.push_back(static_cast<uint64_t>(n));
      }
    }
    return primes;
  }
};

// Checks the listing, and the counts by class and window, against `primes`, which may include primes of other
// classes.
void check_query(const Query& query, Numbers primes, uint64_t window, Workbench& bench = workbench()) {
  const std::string count_step = query.format_step(window > 0 ? text(", window: ", window) : "");
  INFO(count_step);
  std::erase_if(primes, [&](uint64_t prime) { return !query.residues.contains(prime % query.modulus); });
  CHECK((download_numbers(bench.run(query.format_step(", emit: primes"))["prime"], bench) == primes));

  const Numbers classes(query.residues.begin(), query.residues.end());
  const auto get_window_index = [&](uint64_t n) { return window > 0 ? (n - query.from) / window : 0; };
  Numbers starts, residues;
  for (uint64_t i = 0; i <= get_window_index(query.to); ++i) {
    starts.insert(starts.end(), classes.size(), query.from + i * window);
    residues.insert(residues.end(), classes.begin(), classes.end());
  }
  Numbers counts(starts.size());
  for (const uint64_t prime : primes) {
    const auto class_index = std::ranges::lower_bound(classes, prime % query.modulus) - classes.begin();
    ++counts[get_window_index(prime) * classes.size() + class_index];
  }
  const Table table = bench.run(count_step);
  CHECK((download_numbers(table["count"], bench) == counts));
  if (window > 0) CHECK((download_numbers(table["start"], bench) == starts));
  if (!query.classes.empty()) CHECK((download_numbers(table["residue"], bench) == residues));
}

// Each bit length up to `max_bits` is equally likely.
uint64_t draw_log_uniform(Random& random, int max_bits) {
  return static_cast<uint64_t>(random.between(INT64_MIN, INT64_MAX)) >> random.between(64 - max_bits, 63);
}

Query draw_range(Random& random, Uint128 span) {
  const auto from =
      random.pick<uint64_t>({0, draw_log_uniform(random, 64), UINT64_MAX - draw_log_uniform(random, 14)});
  return {from, static_cast<uint64_t>(least<Uint128>(from + span, UINT64_MAX))};
}

uint64_t draw_window(Random& random, const Query& query) {
  const uint64_t min_width = (query.to - query.from) / (20'000 / (query.residues.size() + 1) + 2) + 1;
  return random.pick<uint64_t>({0, min_width, greatest(min_width, draw_log_uniform(random, 64))});
}

TEST_CASE("prime_sieve: narrow ranges at any magnitude, with small moduli") {
  Random random(1);
  for (int round = 0; round < 120; ++round) {
    Query query = draw_range(random, draw_log_uniform(random, 15));
    const uint64_t modulus = draw_log_uniform(random, 11) + 1;
    const auto draw_residue = [&] { return draw_log_uniform(random, 64) % modulus; };
    const uint64_t low = draw_residue();
    switch (round % 4) {
      case 0: query.with_coprime(modulus, 0, modulus - 1); break;
      case 1: query.with_coprime(modulus, low, greatest(low, draw_residue())); break;
      case 2: query.with_explicit(modulus, {low, draw_residue(), draw_residue(), 2 % modulus}); break;
      default: break;
    }
    check_query(query, query.list_reference_primes(), draw_window(random, query));
  }
}

TEST_CASE("prime_sieve: a few classes of a large modulus") {
  Random random(2);
  for (int round = 0; round < 120; ++round) {
    const auto factor = random.pick<uint64_t>({2053, 1'000'003, (uint64_t{1} << 61) - 1});
    const auto modulus =
        random.pick<uint64_t>({greatest<uint64_t>(draw_log_uniform(random, 64), 1), factor * random.between(1, 6),
                               UINT64_MAX - draw_log_uniform(random, 4)});
    Query query =
        draw_range(random, Uint128{modulus} * draw_log_uniform(random, 10) + draw_log_uniform(random, 12));
    const uint64_t low = draw_log_uniform(random, 64) % modulus;
    if (round % 2 == 0) {
      query.with_explicit(modulus, {low, 0, 1 % modulus, factor % modulus});
    } else {
      query.with_coprime(modulus, low, low + least(draw_log_uniform(random, 6), modulus - 1 - low));
    }
    check_query(query, query.list_reference_primes(), draw_window(random, query));
  }
}

TEST_CASE("prime_sieve: strong pseudoprimes and squares are not prime") {
  for (const uint64_t n : Numbers{2047, 3'215'031'751, 4'759'123'141, 341'550'071'728'321,
                                  3'825'123'056'546'413'051, uint64_t{4'294'967'291} * 4'294'967'291}) {
    check_query({n, n}, {}, 0);
  }
}

TEST_CASE("prime_sieve: long ranges, with sieving primes larger than a segment") {
  for (const uint64_t from : {uint64_t{0}, uint64_t{100'000'000'000'000}}) {
    const uint64_t to = from + 30'000'000;
    const Numbers primes = run_reference_sieve(from, to);
    check_query({from, to}, primes, 997);
    check_query(Query{from, to}.with_explicit(14, {3, 7, 13}), primes, 1'000'000);
    if (from == 0) check_query(Query{from, to}.with_coprime(100'003, 0, 100'002), primes, 0);
  }
}

TEST_CASE("prime_sieve: a low memory limit splits the range into many slabs") {
  Workbench low_memory(on_gpu(), 0, 2 << 20);
  const uint64_t from = 1'000'000'000'000, to = from + 5'000'000;
  const Numbers primes = run_reference_sieve(from, to);
  check_query({from, to}, primes, 12'345, low_memory);
  check_query(Query{from, to}.with_coprime(210, 0, 209), primes, 0, low_memory);
  CHECK_SAME(download_numbers(low_memory.run("{plugin: prime_sieve, to: 1e8}")["count"], low_memory), {5'761'455});
  CHECK_FAILS(low_memory.run("{plugin: prime_sieve, to: 1e8, emit: primes}"), "5.76e+06 primes would take");
}

TEST_CASE("prime_sieve: published counts") {
  const auto count = [](const char* range) {
    return values_of(workbench().run(text("{plugin: prime_sieve, ", range, "}"))["count"]);
  };
  CHECK_SAME(count("to: 1e9"), {50'847'534});
  if (!on_gpu()) return;
  CHECK_SAME(count("to: 1e12"), {37'607'912'018});
  CHECK_SAME(count("from: 1e19, to: 10^19+2^32"), {98'169'972});
}

TEST_CASE("prime_sieve: partitioned runs equal a single run") {
  for (const char* request : {"to: 3, emit: primes", "from: 5, to: 1e5, modulus: 7, emit: primes",
                              "from: 2^64-1e5, to: 2^64-1, window: 33, modulus: 4"}) {
    Workbench::Prepared step(workbench(), text("{plugin: prime_sieve, ", request, "}"), {});
    std::vector<Table> parts;
    for (int part = 0; part < 7; ++part) parts.push_back(step.run(WL_RUN, part, 7));
    const Table expected = step.run(), concatenated = workbench().context.concat(parts);
    for (const std::string& name : expected.names)
      CHECK_SAME(values_of(concatenated[name]), values_of(expected[name]));
  }
  for (const char* request : {"to: 3", "to: 1e6", "from: 9, to: 1e6, window: 3e5, modulus: 10, residues: [2, 7]"}) {
    Workbench::Prepared step(workbench(), text("{plugin: prime_sieve, ", request, "}"), {});
    std::vector<Table> parts;
    for (int part = 0; part < 7; ++part) parts.push_back(step.run(WL_PARTIAL, part, 7));
    const Table expected = step.run();
    const Table merged = step.run_on(step.run_on(workbench().context.concat(parts), WL_MERGE), WL_FINISH);
    REQUIRE(merged.names == expected.names);
    for (const std::string& name : expected.names) CHECK_SAME(values_of(merged[name]), values_of(expected[name]));
  }
}

TEST_CASE("prime_sieve: invalid and oversized requests are rejected") {
  const auto run = [](const char* request) {
    return workbench().run(text("{plugin: prime_sieve, ", request, "}"));
  };
  CHECK_FAILS(run("from: 10, to: 5"), "from (10) is above to (5)");
  CHECK_FAILS(run("to: 9, residues: [1]"), "needs a modulus");
  CHECK_FAILS(run("to: 9, modulus: 4, residues: [1, 4]"), "4 is not below the modulus");
  CHECK_FAILS(run("to: 9, modulus: 4, residues: []"), "at least one residue");
  CHECK_FAILS(run("to: 9, modulus: 4, residues: {from: 3, to: 1}"), "from (3) is above to (1)");
  CHECK_FAILS(run("to: 9, window: 2, emit: primes"), "only to emit: count");
  CHECK_FAILS(run("to: 1e18, emit: primes"), "2.47e+16 primes would take");
  CHECK_FAILS(run("to: 2^64-1, window: 1"), "1.84e+19 counts would take");
}

}  // namespace
}  // namespace warpline::testing
