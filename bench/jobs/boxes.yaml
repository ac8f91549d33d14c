params: {data: .}
inputs:
  points: ${data}/points.parquet
steps:
  - plugin: segmented_reduce
    by: id
    compute: {x0: min(x), x1: max(x), y0: min(y), y1: max(y), z0: min(z), z1: max(z)}
outputs:
  result: boxes.parquet
