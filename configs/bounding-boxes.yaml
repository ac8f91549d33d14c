# The bounding box of each of several objects of different sizes, each stored as one file for each axis.
inputs:
  points:
    files:
      x: data/objects/*/x.csv
      y: data/objects/*/y.csv
      z: data/objects/*/z.csv
    file_column: object
steps:
  - plugin: segmented_reduce
    by: object
    compute:
      x_low: min(x)
      x_high: max(x)
      y_low: min(y)
      y_high: max(y)
      z_low: min(z)
      z_high: max(z)
outputs:
  result: out/boxes.csv
