# The SDK's target and functions, for Warpline's own build and for find_package(Warpline) alike.
# Set warpline_include_dir first.
add_library(Warpline::sdk INTERFACE IMPORTED GLOBAL)
set_target_properties(Warpline::sdk PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${warpline_include_dir}" SYSTEM OFF)
target_compile_features(Warpline::sdk INTERFACE cxx_std_20)
if(CMAKE_CUDA_COMPILER_LOADED)
  target_compile_features(Warpline::sdk INTERFACE cuda_std_20)
endif()
# Without fused multiply-add, both devices round alike.
target_compile_options(Warpline::sdk INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off;--expt-relaxed-constexpr>")

# warpline_add_plugin(NAME SOURCE...) builds plugins/NAME.so, or NAME.so in WARPLINE_PLUGIN_OUTPUT_DIRECTORY.
# Without nvcc, .cu files are compiled as C++, and the plugin runs only on the CPU.
function(warpline_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    list(FILTER ARGN INCLUDE REGEX "\\.cu$")
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
  target_link_libraries(${name} PRIVATE Warpline::sdk)
  target_link_options(${name} PRIVATE "LINKER:--as-needed" "LINKER:--no-undefined")
  if(NOT WARPLINE_PLUGIN_OUTPUT_DIRECTORY)
    set(WARPLINE_PLUGIN_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/plugins")
  endif()
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY "${WARPLINE_PLUGIN_OUTPUT_DIRECTORY}"
    CUDA_RUNTIME_LIBRARY Shared
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# warpline_add_plugin_test(NAME SOURCE...) registers doctest tests of that plugin, which may use test_kit.hpp.
function(warpline_add_plugin_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE Warpline::sdk)
  target_include_directories(${name}_test SYSTEM PRIVATE ${warpline_doctest_dir})
  target_compile_definitions(${name}_test PRIVATE
    WARPLINE_PROGRAM="$<TARGET_FILE:Warpline::warpline>" WARPLINE_PLUGIN_FILE="$<TARGET_FILE:${name}>")
  add_dependencies(${name}_test ${name})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
