# rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
package:
  name: warpline
  version: 0.1.0

source:
  path: ..

build:
  script:
    # The flags of conda's nvcc put its own, older CCCL first.
    - export CXXFLAGS= CPPFLAGS=
    # It also asks for nine architectures, each of which compiles every kernel again.
    - export CUDAARCHS="80-real;90"
    - >-
      cmake -S . -B build -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DCCCL_DIR="$PREFIX/lib/cmake/cccl" -DIconv_IS_BUILT_IN=OFF
      -DWARPLINE_BUILD_TESTS=OFF -DWARPLINE_INSTALL_LIBRARIES=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build: [gxx_linux-64 14.*, cuda-version 13.0.*, cuda-nvcc, cuda-nvtx-dev, cmake, ninja]
  host:
    - cuda-version 13.0.*
    - cuda-cudart-dev
    - cccl 3.2.*
    - libarrow 25.*
    - libparquet 25.*
    - libiconv
    - zstd
    - yaml-cpp
    - simdjson 4.*
    - spdlog
    - fmt
    - libboost-devel
    - doctest
    - tbb-devel
    - nlohmann_json

tests:
  - script: warpline run "$PREFIX/share/warpline/configs/demo.yaml" --output-dir .

about:
  summary: A GPU batch engine for scans, reductions, joins and sieves
