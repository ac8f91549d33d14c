warpline_add_plugin(bounded_vectors bounded_vectors.cu counting.cpp ranking.cpp)
target_link_libraries(bounded_vectors PRIVATE Boost::headers CCCL::CCCL)
