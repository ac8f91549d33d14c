# Where primes of the form 4n+1 first outnumber those of the form 4n+3, and how often they lead.
params:
  to: 1e6
steps:
  - plugin: prime_sieve
    from: 3
    to: ${to}
    emit: primes
  - plugin: segmented_scan
    compute:
      lead: sum(if(prime % 4 == 1, 1, -1))
  - plugin: filter
    where: lead > 0
  - plugin: segmented_reduce
    compute:
      first_lead: first(prime)
      primes_in_the_lead: count()
outputs:
  result: out/prime-race.csv
