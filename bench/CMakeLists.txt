file(GLOB suites CONFIGURE_DEPENDS *.cpp *.cu)
add_executable(warpline-bench support/bench.cpp ${suites})
target_include_directories(warpline-bench PRIVATE .)
target_link_libraries(warpline-bench PRIVATE warpline_workbench)
