warpline_add_plugin(nest nest.cu)
