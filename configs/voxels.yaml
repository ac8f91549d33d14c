# Thins a point cloud to the centroid of each voxel.
params:
  size: 0.5
steps:
  - plugin: generate
    rows: 200_000
    columns:
      x: {uniform: [-5.0, 5], type: float32}
      y: {uniform: [-5.0, 5], type: float32}
      z: {uniform: [0.0, 2], type: float32}
  - plugin: map
    compute:
      i: int32(floor(x / ${size}))
      j: int32(floor(y / ${size}))
      k: int32(floor(z / ${size}))
  - plugin: segmented_reduce
    by: [i, j, k]
    compute:
      x: mean(x)
      y: mean(y)
      z: mean(z)
      points: count()
outputs:
  result: out/voxels.parquet
