warpline_add_plugin(unnest unnest.cu)
