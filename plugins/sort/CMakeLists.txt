warpline_add_plugin(sort sort.cpp)
