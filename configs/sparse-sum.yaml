# Adds two sparse matrices in coordinate form, and totals each row of the sum.
steps:
  - plugin: generate
    name: a
    rows: 20_000
    seed: 1
    columns: &entries
      row: {uniform: [0, 999]}
      col: {uniform: [0, 999]}
      value: {uniform: [-1.0, 1]}
  - plugin: generate
    name: b
    rows: 20_000
    seed: 2
    columns: *entries
  - plugin: concat
    tables: [a, b]
  - plugin: segmented_reduce
    name: sum
    by: [row, col]
    compute:
      value: sum(value)
  - plugin: segmented_reduce
    by: row
    compute:
      total: sum(value)
      entries: count()
outputs:
  sum: out/sum.parquet
  result: out/row-totals.csv
