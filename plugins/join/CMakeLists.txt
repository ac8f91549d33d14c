warpline_add_plugin(join join.cu)
