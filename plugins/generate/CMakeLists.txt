warpline_add_plugin(generate generate.cu)
