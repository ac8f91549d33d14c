warpline_add_plugin(select select.cpp)
