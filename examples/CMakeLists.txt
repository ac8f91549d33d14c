# Each example is a project of its own. They are built here too, so that they never fall behind the SDK.
set(WARPLINE_PLUGIN_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples/plugins")
warpline_add_plugin(clamp clamp/clamp.cu)
warpline_add_plugin(block_sums block_sums/block_sums.cu)
warpline_add_plugin_test(clamp clamp/clamp_test.cpp)
target_link_libraries(clamp_test PRIVATE doctest::doctest)
