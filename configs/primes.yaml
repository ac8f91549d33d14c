# The race between primes of the forms 4k+1 and 4k+3: counts both in each window, then keeps running totals.
#   warpline run configs/primes.yaml --set to=1e12 --set window=1e10
name: primes
params:
  to: 1e9
  window: 1e8
steps:
  - plugin: prime_sieve
    from: 1
    to: ${to}
    modulus: 4
    window: ${window}
  - plugin: segmented_scan
    by: residue
    compute:
      total: sum(count)
outputs:
  result: out/primes.csv
