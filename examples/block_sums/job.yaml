plugin_path: build/plugins
params:
  threads: 256
steps:
  - plugin: generate
    rows: 2500
    columns:
      n: {sequence: 1}
  - plugin: block_sums
    name: thousands
    of: n * 2
    size: 1000
    threads: ${threads}
outputs:
  result: "-"
