file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "cli/main.cpp$")
add_library(warpline_engine STATIC ${sources})
target_include_directories(warpline_engine PUBLIC .)
target_compile_definitions(warpline_engine PUBLIC WARPLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpline_engine
  PUBLIC Warpline::sdk CCCL::CCCL Arrow::arrow_shared Parquet::parquet_shared TBB::tbb spdlog::spdlog
         nlohmann_json::nlohmann_json CUDA::cudart
  PRIVATE Boost::program_options yaml-cpp::yaml-cpp simdjson::simdjson Iconv::Iconv zstd::libzstd CUDA::nvtx3
          ${CMAKE_DL_LIBS})

add_executable(warpline cli/main.cpp)
add_executable(Warpline::warpline ALIAS warpline)
target_link_libraries(warpline PRIVATE warpline_engine)
