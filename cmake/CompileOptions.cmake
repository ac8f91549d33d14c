# Options for all of Warpline's own code. Those that plugins need too are on the SDK's target.

function(add_host_options)
  foreach(option ${ARGN})
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${option}>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${option}>")
  endforeach()
endfunction()

add_host_options(-Wall -Wextra -Werror)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")

# Level 2 has POPCNT and SSE4, and every cluster node has level 2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_host_options(-march=x86-64-v2)
endif()

if(WARPLINE_SANITIZE)
  add_host_options(-O1 -Wno-maybe-uninitialized -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address -fsanitize=undefined)
endif()
