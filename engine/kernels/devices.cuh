// Device and type dispatch: selects the executor of a Context's device, and the storage type of a Kind.
#pragma once

#include "kernels/kernels.hpp"
#include "warpline/cpu.hpp"
#include "warpline/gpu.cuh"
#include "warpline/segments.hpp"

namespace warpline::kernels {

template <class Callback>
decltype(auto) dispatch_device(const Context& context, Callback&& callback) {
  return context.on_gpu() ? callback(Gpu(context.raw())) : callback(Cpu(context.raw()));
}

// Like with_storage(), but callable from host and device code. Call it outside the loop over a thread's rows.
template <class Visitor>
WARPLINE_HD void dispatch_storage_type(Kind kind, Visitor&& visit) {
  switch (kind) {
    case Kind::int8: return visit(int8_t{});
    case Kind::int16: return visit(int16_t{});
    case Kind::int64:
    case Kind::timestamp: return visit(int64_t{});
    case Kind::boolean:
    case Kind::uint8: return visit(uint8_t{});
    case Kind::uint16: return visit(uint16_t{});
    case Kind::uint32: return visit(uint32_t{});
    case Kind::uint64: return visit(uint64_t{});
    case Kind::float32: return visit(float{});
    case Kind::float64: return visit(double{});
    default: return visit(int32_t{});
  }
}

// Atomically clears the bits of `pattern` at any `bit_index`, so other threads may update the same words.
WARPLINE_HD void clear_bits(uint64_t* words, int64_t bit_index, uint64_t pattern) {
  const int shift = static_cast<int>(bit_index & 63);
  if ((pattern << shift) != 0) atomic_and(words + (bit_index >> 6), ~(pattern << shift));
  if (shift != 0 && (pattern >> (64 - shift)) != 0)
    atomic_and(words + (bit_index >> 6) + 1, ~(pattern >> (64 - shift)));
}

}  // namespace warpline::kernels
