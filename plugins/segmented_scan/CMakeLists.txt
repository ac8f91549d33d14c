warpline_add_plugin(segmented_scan segmented_scan.cu scan_cpu.cu scan_gpu.cu)
