warpline_add_plugin(prime_sieve prime_sieve.cu residue_classes.cpp sieve_cpu.cpp strategy.cpp)
target_link_libraries(prime_sieve PRIVATE CCCL::CCCL)
