# Strings of digits with a given digit sum: how many there are of each sum, and a slice of those of one sum.
#   warpline run configs/vectors.yaml --set length=20 --set sum=90 --set skip=1e18
name: vectors
params:
  length: 10
  sum: 20
  skip: 1_000_000
steps:
  - plugin: bounded_vectors
    name: counts
    length: ${length}
    max: 9
    digits: true
  - plugin: bounded_vectors
    name: slice
    length: ${length}
    max: 9
    sum: ${sum}
    emit: vectors
    skip: ${skip}
    limit: 100
outputs:
  counts: out/vector_counts.csv
  slice: out/vectors.csv
