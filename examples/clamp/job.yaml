plugin_path: build/plugins
inputs:
  scores: {values: [[-5, 40], [], [250, null, 7]]}
steps:
  - plugin: clamp
    column: value
    high: 100
  - plugin: segmented_reduce
    compute:
      total: sum(value)
outputs:
  result: "-"
