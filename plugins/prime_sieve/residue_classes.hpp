// The residue classes that a job requests. A range of coprime residues is enumerated only on demand, because a
// listing may select more classes than fit in memory.
#pragma once

#include <vector>

#include "slab.hpp"
#include "warpline/context.hpp"

namespace warpline::primes {

class ResidueClasses {
 public:
  // The single class modulo 1, which contains every number.
  ResidueClasses() = default;
  static ResidueClasses make_coprime(uint64_t modulus, Range residues);
  static ResidueClasses make_coprime(uint64_t modulus) { return make_coprime(modulus, {0, modulus - 1}); }
  static ResidueClasses make_explicit(uint64_t modulus, std::vector<uint64_t> residues);

  uint64_t modulus() const { return modulus_; }
  Range bounds() const { return bounds_; }
  bool is_explicit() const { return !explicit_residues_.empty(); }
  // Returns whether a prime >= `number` may lie outside the classes.
  bool may_exclude_primes_from(uint64_t number) const {
    return is_explicit() || bounds_.size() < modulus_ || number <= modulus_;
  }

  // Both return residues in ascending order.
  std::vector<uint64_t> list_residues() const;
  std::vector<uint64_t> list_coprime_residues() const;
  // Returns the prime factors of the modulus that lie in an explicit class, in ascending order. A class that shares
  // a factor with the modulus contains no other prime.
  std::vector<uint64_t> list_modulus_primes() const;

  // Estimates, for sizes and costs.
  double estimate_count() const;
  double estimate_coprime_fraction() const;
  double estimate_prime_fraction(Range range) const;

 private:
  ResidueClasses(uint64_t modulus, Range bounds, std::vector<uint64_t> explicit_residues);

  uint64_t modulus_ = 1;
  Range bounds_;
  std::vector<uint64_t> explicit_residues_;
  std::vector<uint64_t> small_factors_;  // the prime factors of the modulus found by trial division
  uint64_t cofactor_ = 1;                // the modulus with `small_factors_` divided out
};

// Maps a number to the index of its class in the sorted `residues`. A bucket index narrows the binary search to a
// few residues.
struct ClassFinder {
  static constexpr int64_t not_found = -1;

  uint64_t modulus;
  Range bounds;
  const uint64_t* residues;
  const int64_t* bucket_offsets;  // [i] is the index of the first residue >= bounds.from + (i << shift)
  int shift;

  WARPLINE_HD int64_t operator()(uint64_t number) const {
    const uint64_t residue = number % modulus;
    if (residue < bounds.from || residue > bounds.to) return not_found;
    const int64_t* bucket = bucket_offsets + ((residue - bounds.from) >> shift);
    const int64_t index = first_where(bucket[0], bucket[1], [&](int64_t i) { return residues[i] >= residue; });
    return index < bucket[1] && residues[index] == residue ? index : not_found;
  }
};

// Owns the tables behind a ClassFinder.
class ClassIndex {
 public:
  ClassIndex(const Context& context, const ResidueClasses& classes);

  int64_t count() const { return residues_.size(); }
  int64_t bytes() const { return residues_.bytes() + bucket_offsets_.bytes(); }
  const ClassFinder& finder() const { return finder_; }

 private:
  Array<uint64_t> residues_;
  Array<int64_t> bucket_offsets_;
  ClassFinder finder_{};
};

}  // namespace warpline::primes
