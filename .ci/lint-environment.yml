name: warpline-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22
  - clang-22
  - compiler-rt=22
  - cuda-version=13.0
  - libcurand-dev
  - ruff
  - mypy
