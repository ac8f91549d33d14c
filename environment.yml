name: warpline
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=14
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvtx-dev
  - cccl=3.2
  - cmake
  - ninja
  - ccache
  - libarrow=25
  - libparquet=25
  - zstd
  - yaml-cpp
  - simdjson=4
  - spdlog
  - libboost-devel
  - doctest
  - tbb-devel
  - nlohmann_json
