cmake_minimum_required(VERSION 3.25)
project(clamp LANGUAGES CXX)

find_package(Warpline REQUIRED)
warpline_add_plugin(clamp clamp.cu)

enable_testing()
warpline_add_plugin_test(clamp clamp_test.cpp)
