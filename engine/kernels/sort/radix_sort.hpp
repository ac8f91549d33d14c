// The only call to a library's stable sort: CUB's LSD radix sort on the GPU, and Thrust's stable sort on the CPU.
#pragma once

#include "warpline/context.hpp"

namespace warpline::kernels {

// Sorts the unsigned `words`, all below 2^bits, and permutes `payload` with them unless it is pruned. Both have
// four or eight bytes per row, and get new buffers.
void radix_sort(const Context& context, Column& words, int bits, Column& payload);

}  // namespace warpline::kernels
