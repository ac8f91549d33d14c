# The gaps between primes that are longer than any before.
params:
  to: 1e7
steps:
  - plugin: prime_sieve
    to: ${to}
    emit: primes
  - plugin: segmented_scan
    compute:
      next: lead(prime)
  - plugin: segmented_scan
    exclusive: true
    compute:
      record: max(next - prime)
  - plugin: map
    compute:
      gap: next - prime
  - plugin: filter
    where: gap > coalesce(record, 0)
  - plugin: select
    columns: [prime, gap]
outputs:
  result: out/prime-gaps.csv
