# The best few rows of each group.
params:
  top: 3
steps:
  - plugin: generate
    rows: 100_000
    columns:
      id: {sequence: 1}
      shop: {uniform: [1, 20]}
      sale: {uniform: [0.0, 1000]}
  - plugin: sort
    by: [shop, sale desc]
  - plugin: segmented_scan
    by: shop
    compute:
      rank: count()
  - plugin: filter
    where: rank <= ${top}
outputs:
  result: out/top.csv
