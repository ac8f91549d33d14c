# Builds for this machine's GPU or, where there is none, for sm_80, sm_90 and, through PTX, all later ones.
# Include it before CUDA is enabled. CMAKE_CUDA_ARCHITECTURES or CUDAARCHS overrides it.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Activating conda's nvcc sets CUDAARCHS to all that it supports, but the kernels need sm_80.
  set(warpline_architectures "$ENV{CUDAARCHS}")
  list(FILTER warpline_architectures EXCLUDE REGEX "^[1-7][0-9](-|$)")
  if(NOT warpline_architectures)
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
    if(no_gpu)
      set(warpline_architectures "80-real;90")
    else()
      set(warpline_architectures native)
    endif()
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${warpline_architectures}" CACHE STRING "GPU architectures")
endif()
