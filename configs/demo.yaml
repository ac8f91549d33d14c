# Running totals and extremes within each of many ragged lists.
params:
  rows: 100_000
steps:
  - plugin: generate
    rows: ${rows}
    columns:
      walker: {sequence: 0}
      moves: {uniform: [-1, 1], type: int32, length: [0, 200]}
  - plugin: segmented_scan
    compute:
      path: sum(moves)
  - plugin: segmented_reduce
    compute:
      length: count(path)
      lowest: min(path)
      highest: max(path)
      end: last(path)
  - plugin: select
    drop: [moves, path]
outputs:
  result: out/walks.parquet
