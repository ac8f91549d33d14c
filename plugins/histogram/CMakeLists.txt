warpline_add_plugin(histogram histogram.cu)
