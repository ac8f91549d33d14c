# The compilers and libraries of .conda/, without activating it: its flags would bring in an older CCCL.
get_filename_component(conda "${CMAKE_CURRENT_LIST_DIR}/../.conda" ABSOLUTE)
file(GLOB conda_cxx "${conda}/bin/*-conda-linux-gnu-g++")

set(CMAKE_CXX_COMPILER "${conda_cxx}")
set(CMAKE_CUDA_HOST_COMPILER "${conda_cxx}")
set(CMAKE_CUDA_COMPILER "${conda}/bin/nvcc")
set(CMAKE_CXX_COMPILER_LAUNCHER "${conda}/bin/ccache")
set(CMAKE_CUDA_COMPILER_LAUNCHER "${conda}/bin/ccache")
set(CCCL_DIR "${conda}/lib/cmake/cccl" CACHE PATH "CCCL from the environment, not the copy inside nvcc")
list(APPEND CMAKE_PREFIX_PATH "${conda}")
set(Iconv_IS_BUILT_IN OFF) # conda's iconv.h is that of libiconv
