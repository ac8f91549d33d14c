# The mass spectrum of muon pairs of opposite charge. The events here are random; read real ones as an input.
steps:
  - plugin: generate
    rows: 50_000
    columns:
      pt: {uniform: [5.0, 60], length: [0, 4]}
      eta: {uniform: [-2.4, 2.4], length: [0, 4]}
      phi: {uniform: [-3.1416, 3.1416], length: [0, 4]}
      positive: {uniform: [0, 1], type: bool, length: [0, 4]}
  - plugin: combinations
    of: pt
    as: [i, j]
  - plugin: map
    compute:
      mass: sqrt(2 * pt[i] * pt[j] * (cosh(eta[i] - eta[j]) - cos(phi[i] - phi[j])))
  - plugin: histogram
    of: mass[positive[i] != positive[j]]
    bins: 60
    from: 0
    to: 120
outputs:
  result: out/dimuon.csv
