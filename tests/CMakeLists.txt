add_library(warpline_workbench STATIC support/workbench.cpp)
target_include_directories(warpline_workbench PUBLIC .)
target_link_libraries(warpline_workbench PUBLIC warpline_engine)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp abi/*_test.cpp)
add_executable(warpline-tests support/main.cpp support/values.cpp support/command.cpp support/files.cpp
               support/arrow_data.cpp support/reference.cpp abi/layout.cpp ${tests})
target_link_libraries(warpline-tests PRIVATE warpline_workbench doctest::doctest)
target_compile_definitions(warpline-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(support/command.cpp PROPERTIES COMPILE_DEFINITIONS WARPLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(warpline-tests PRIVATE -O1) # they take longer to compile than to run

# Each file runs once for each device. Without a GPU, its GPU run is reported as skipped.
foreach(file ${tests})
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME ${name}/cpu COMMAND warpline-tests "--source-file=*/${name}.cpp")
  add_test(NAME ${name}/gpu COMMAND warpline-tests --gpu "--source-file=*/${name}.cpp")
  set_tests_properties(${name}/gpu PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endforeach()

foreach(name faulty other_abi)
  set(WARPLINE_PLUGIN_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  warpline_add_plugin(${name} plugins/faulty.cpp)
endforeach()
target_compile_definitions(other_abi PRIVATE OTHER_ABI)

# The archive is `git archive 459c9b5:engine/sdk`. Its headers come before the current ones.
set(released_sdk "${CMAKE_CURRENT_BINARY_DIR}/released_sdk")
file(ARCHIVE_EXTRACT INPUT "${CMAKE_CURRENT_SOURCE_DIR}/abi/sdk-459c9b5.tar.gz" DESTINATION "${released_sdk}")
set(WARPLINE_PLUGIN_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/released_plugin")
warpline_add_plugin(released_plugin abi/released_plugin.cpp)
target_include_directories(released_plugin BEFORE PRIVATE "${released_sdk}")

if(NOT WARPLINE_SANITIZE)
  add_test(NAME install COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install/run" "${PROJECT_BINARY_DIR}" "${CMAKE_CXX_COMPILER}")
endif()
