warpline_add_plugin(filter filter.cpp)
