params: {data: .}
inputs:
  lists: ${data}/lists.parquet
steps:
  - plugin: segmented_reduce
    compute: {low: min(x), high: max(x), total: sum(x)}
  - plugin: select
    drop: x
outputs:
  result: lists.parquet
