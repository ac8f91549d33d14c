cmake_minimum_required(VERSION 3.25)
project(block_sums LANGUAGES CXX)

find_package(Warpline REQUIRED)
warpline_add_plugin(block_sums block_sums.cu)
