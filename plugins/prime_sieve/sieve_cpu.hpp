// The CPU backend of the sieve. sieve_gpu.cuh has the same functions for the GPU.
#pragma once

#include "prime_counter.hpp"
#include "sieving_primes.hpp"
#include "strategy.hpp"
#include "transpose.hpp"
#include "warpline/cpu.hpp"

namespace warpline::primes {

DeviceModel make_cpu_model(int threads);
inline DeviceModel make_device_model(const Cpu& cpu) { return make_cpu_model(cpu.threads()); }

// Sets the bit of each number in range that none of `primes` divides, and clears the others.
void sieve_slab(const Cpu& cpu, const Slab& slab, const SlabShape& shape, const SievingPrimes& primes);

void count_primes(const Cpu& cpu, const Slab& slab, bool by_class, const PrimeCounter& counter);

// Writes each column's primes starting at out[starts[column]]. `Prime` is uint32_t or uint64_t.
template <class Prime>
void write_primes(const Cpu& cpu, const TransposedSlab& columns, const int64_t* starts, Prime* out);

}  // namespace warpline::primes
