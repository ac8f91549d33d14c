params: {data: .}
inputs:
  ledger: ${data}/ledger.parquet
steps:
  - plugin: sort
    by: [account, time]
  - plugin: segmented_scan
    by: account
    compute: {balance: sum(amount)}
  - plugin: segmented_reduce
    by: account
    compute: {peak: max(balance)}
outputs:
  result: ledger.parquet
