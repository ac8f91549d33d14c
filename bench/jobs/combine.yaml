params: {data: .}
inputs:
  probe: ${data}/probe.parquet
  lookup: ${data}/lookup.parquet
steps:
  - plugin: keyed_combine
    lookup: lookup
    keys: {d: a, e: b}
    combine: {f: sum(c)}
  - plugin: segmented_reduce
    compute: {total: sum(f)}
outputs:
  result: combine.parquet
