warpline_add_plugin(map map.cpp)
