# Adds c to f wherever (d, e) equals (a, b).
inputs:
  stock: data/stock.csv
  deliveries: data/deliveries.csv
steps:
  - plugin: keyed_combine
    lookup: deliveries
    keys: {d: a, e: b}
    combine:
      f: sum(c)
outputs:
  result: out/stock.csv
