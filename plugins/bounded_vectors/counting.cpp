// Inclusion-exclusion on the generating function: the product of (1 + x + ... + x^width) equals the product of (1 -
// x^(width + 1)), divided by (1 - x)^n. The numerator has few terms if the widths are large or equal. Each term c
// x^e contributes c times the number of unbounded vectors with the sum target - e, which is a binomial coefficient
// (stars and bars).
#include "counting.hpp"

#include <map>

#include "arithmetic.hpp"

namespace warpline::vectors {
namespace {

// Binomial coefficients are updated incrementally only up to this sum, which bounds the divisors.
constexpr uint64_t max_incremental_sum = 1 << 27;

// Ordered by descending exponent, so that the sums of the unbounded vectors ascend.
template <class Ring>
using Terms = std::map<Int128, typename Ring::Value, std::greater<>>;

template <class Ring>
Terms<Ring> expand_numerator(const Ring& ring, const Equation& equation) {
  Terms<Ring> terms{{0, 1}};
  for (const auto& [width, positions] : equation.groups) {
    const Int128 step = Int128{width} + 1;
    if (step > equation.target) break;
    Terms<Ring> product = terms;
    auto binomial_ratio = ring.make_unit_ratio();
    for (int64_t violation_count = 1; violation_count <= positions && violation_count * step <= equation.target;
         ++violation_count) {
      binomial_ratio.scale(positions - violation_count + 1, violation_count, 1);
      const typename Ring::Value factor =
          violation_count % 2 == 0 ? binomial_ratio.value() : ring.negate(binomial_ratio.value());
      for (auto term = terms.lower_bound(equation.target - violation_count * step); term != terms.end(); ++term) {
        ring.add_product(product[term->first + violation_count * step], term->second, factor);
      }
    }
    terms = std::move(product);
  }
  return terms;
}

template <class Ring>
typename Ring::Value count_by_inclusion_exclusion(const Ring& ring, const Equation& equation) {
  const int64_t bars = greatest<int64_t>(equation.positions - 1, 0);
  typename Ring::Value count = 0;
  auto unbounded = ring.make_unit_ratio();  // (sum + bars choose bars)
  Int128 sum = 0;
  for (const auto& [exponent, coefficient] : expand_numerator(ring, equation)) {
    const Int128 next_sum = equation.target - exponent;
    if (next_sum - sum < bars && next_sum <= max_incremental_sum) {
      unbounded.scale(sum + bars + 1, static_cast<uint64_t>(sum) + 1, static_cast<int64_t>(next_sum - sum));
    } else {
      unbounded = ring.make_unit_ratio();
      unbounded.scale(next_sum + 1, 1, bars);
    }
    sum = next_sum;
    ring.add_product(count, coefficient, unbounded.value());
  }
  return count;
}

double bits_to_words(double bits) { return bits / 64 + 1; }
double estimate_format_seconds(double words) { return 1e-9 * (100 + 4 * words * words); }

}  // namespace

std::string count_exact_by_inclusion_exclusion(const Equation& equation) {
  return count_by_inclusion_exclusion(ExactRing{}, equation).str();
}

uint64_t count_modulo_by_inclusion_exclusion(const Equation& equation, uint64_t modulus) {
  const auto max_divisor =
      greatest<Int128>(equation.positions, least<Int128>(equation.target, max_incremental_sum));
  return count_by_inclusion_exclusion(ModularRing(modulus, static_cast<uint64_t>(max_divisor)), equation);
}

Cost estimate_inclusion_exclusion_cost(const Equation& equation, bool exact) {
  const double target = to_double(equation.target), positions = to_double(equation.positions);
  double terms = 1, products = 0, max_exponent = 0, violation_count = 0;
  for (const Equation::Group& group : equation.groups) {
    const double step = to_double(group.width) + 1;
    const double max_violations = least(to_double(group.positions), std::floor(target / step));
    violation_count += max_violations;
    max_exponent = least(max_exponent + max_violations * step, target);
    products += terms * (max_violations + 1);
    terms = least(terms * (max_violations + 1), max_exponent + 1);
  }
  const double factors = least(terms * positions, target <= max_incremental_sum ? target + positions : HUGE_VAL);
  if (!exact) return {1e-9 * (200 * products + 600 * terms + 40 * factors), 160 * terms};

  const double chosen = least(violation_count, positions / 2);
  const double coefficient = bits_to_words(estimate_binomial_bits(positions - chosen, chosen));
  const double binomial_words = bits_to_words(estimate_binomial_bits(target, positions));
  const double factors_per_word = greatest(std::floor(64 / std::log2(target + positions + 2)), 1);
  const double nanoseconds = products * (200 + 4 * coefficient) + terms * coefficient * binomial_words / 2 +
                             factors / factors_per_word * (50 + 5 * binomial_words);
  return {1e-9 * nanoseconds + estimate_format_seconds(binomial_words), terms * (160 + 8 * coefficient)};
}

std::vector<std::string> count_exact_by_table(const Equation& equation, int64_t first) {
  std::vector<BigInt> counts{1};
  equation.for_each_position([&](uint64_t width, Int128 size) {
    counts.resize(static_cast<size_t>(size));
    for (size_t sum = counts.size() - 1; sum > width; --sum) counts[sum] -= counts[sum - width - 1];
    for (size_t sum = 1; sum < counts.size(); ++sum) counts[sum] += counts[sum - 1];
  });
  std::vector<std::string> strings;
  for (auto count = counts.begin() + first; count != counts.end(); ++count) strings.push_back(count->str());
  return strings;
}

Cost estimate_exact_table_cost(const Equation& equation, double output_count) {
  const double sums = to_double(equation.target) + 1;
  const double words = bits_to_words(
      least(equation.estimate_total_bits(), estimate_binomial_bits(sums, to_double(equation.positions))));
  constexpr double digits_per_word = 19.3;
  return {1e-9 * equation.count_table_steps() * (20 + 1.5 * words) + output_count * estimate_format_seconds(words),
          sums * (48 + 8 * words) + output_count * (64 + 2 * digits_per_word * words)};
}

}  // namespace warpline::vectors
