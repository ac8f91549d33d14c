// Residue class arithmetic: trial division of the modulus, enumeration of coprime residues, and estimates of the
// class count and of the fraction of primes in the classes.
#include "residue_classes.hpp"

#include <algorithm>
#include <numeric>

#include "primality.hpp"

namespace warpline::primes {

ResidueClasses::ResidueClasses(uint64_t modulus, Range bounds, std::vector<uint64_t> explicit_residues)
    : modulus_(modulus), bounds_(bounds), explicit_residues_(std::move(explicit_residues)), cofactor_(modulus) {
  constexpr uint64_t max_trial_divisor = 1 << 16;
  for (uint64_t factor = 2; factor <= max_trial_divisor && cofactor_ > 1; ++factor) {
    if (factor * factor > cofactor_) factor = cofactor_;
    if (cofactor_ % factor == 0) small_factors_.push_back(factor);
    while (cofactor_ % factor == 0) cofactor_ /= factor;
  }
}

ResidueClasses ResidueClasses::make_coprime(uint64_t modulus, Range residues) { return {modulus, residues, {}}; }

ResidueClasses ResidueClasses::make_explicit(uint64_t modulus, std::vector<uint64_t> residues) {
  std::ranges::sort(residues);
  residues.erase(std::ranges::unique(residues).begin(), residues.end());
  const Range bounds{residues.front(), residues.back()};
  return {modulus, bounds, std::move(residues)};
}

std::vector<uint64_t> ResidueClasses::list_residues() const {
  return is_explicit() ? explicit_residues_ : list_coprime_residues();
}

std::vector<uint64_t> ResidueClasses::list_coprime_residues() const {
  std::vector<uint64_t> result = explicit_residues_;
  if (is_explicit()) {
    std::erase_if(result, [&](uint64_t residue) { return std::gcd(residue, modulus_) != 1; });
    return result;
  }
  std::vector<bool> shares_factor(static_cast<size_t>(bounds_.size()));
  for (const uint64_t factor : small_factors_) {
    for (uint64_t i = (factor - bounds_.from % factor) % factor; i < shares_factor.size(); i += factor) {
      shares_factor[i] = true;
    }
  }
  for (uint64_t i = 0; i < shares_factor.size(); ++i) {
    const uint64_t residue = bounds_.from + i;
    if (!shares_factor[i] && (cofactor_ == 1 || std::gcd(residue, cofactor_) == 1)) result.push_back(residue);
  }
  return result;
}

std::vector<uint64_t> ResidueClasses::list_modulus_primes() const {
  std::vector<uint64_t> primes;
  for (const uint64_t residue : explicit_residues_) {
    const uint64_t first = residue == 0 ? modulus_ : residue;
    if (modulus_ % first == 0 && is_prime(first)) primes.push_back(first);
  }
  std::ranges::sort(primes);
  return primes;
}

double ResidueClasses::estimate_coprime_fraction() const {
  double fraction = 1;
  for (const uint64_t factor : small_factors_) fraction *= 1 - 1 / static_cast<double>(factor);
  return fraction;
}

double ResidueClasses::estimate_count() const {
  return is_explicit() ? static_cast<double>(explicit_residues_.size())
                       : static_cast<double>(bounds_.size()) * estimate_coprime_fraction();
}

double ResidueClasses::estimate_prime_fraction(Range range) const {
  const auto count_numbers_in = [&](Range residues) {
    const auto count_below = [&](Uint128 end) {
      const Uint128 partial = std::clamp<Uint128>(end % modulus_, residues.from, residues.to + 1) - residues.from;
      return end / modulus_ * residues.size() + partial;
    };
    return static_cast<double>(count_below(Uint128{range.to} + 1) - count_below(range.from));
  };
  const auto size = static_cast<double>(range.size());
  if (!is_explicit()) return count_numbers_in(bounds_) / size;
  double number_count = 0;
  for (const uint64_t residue : list_coprime_residues()) number_count += count_numbers_in({residue, residue});
  return number_count / estimate_coprime_fraction() / size;
}

ClassIndex::ClassIndex(const Context& context, const ResidueClasses& classes) {
  constexpr uint64_t residues_per_bucket = 4;
  const std::vector<uint64_t> residues = classes.list_residues();
  const Range bounds = classes.bounds();
  const uint64_t spacing = (bounds.to - bounds.from) / (residues.size() / residues_per_bucket + 1);
  const int shift = least(bit_width(spacing), 63);

  std::vector<int64_t> bucket_offsets(((bounds.to - bounds.from) >> shift) + 2);
  for (const uint64_t residue : residues) ++bucket_offsets[((residue - bounds.from) >> shift) + 1];
  std::partial_sum(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin());

  residues_ = context.upload(residues);
  bucket_offsets_ = context.upload(bucket_offsets);
  finder_ = {classes.modulus(), bounds, residues_.data(), bucket_offsets_.data(), shift};
}

}  // namespace warpline::primes
