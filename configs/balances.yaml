# Each account's running balance, and its lowest and highest.
steps:
  - plugin: generate
    rows: 100_000
    columns:
      account: {uniform: [1, 500]}
      time: {uniform: [0, 1e9]}
      amount: {uniform: [-1000, 1000]}
  - plugin: sort
    by: [account, time]
  - plugin: segmented_scan
    name: running
    by: account
    compute:
      balance: sum(amount)
  - plugin: segmented_reduce
    by: account
    compute:
      lowest: min(balance)
      peak: max(balance)
outputs:
  running: out/running.parquet
  result: out/extremes.csv
