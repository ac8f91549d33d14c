warpline_add_plugin(concat concat.cpp)
