// Bit-matrix transpose by recursive block swaps. Primes ascend down each column of a slab, but its words run along
// the rows. A listing therefore transposes the slab in tiles of 32 x 32 bits, and counts the primes of each column
// to compute its output offset.
#pragma once

#include "slab.hpp"

namespace warpline::primes {

// One round of the transpose, which swaps the off-diagonal blocks of side 16, 8, 4, 2 and 1. Returns the new value
// of the tile's word `index`, given its current value `own` and the value `partner` of word `index ^ side`.
WARPLINE_HD uint32_t swap_blocks(uint32_t own, uint32_t partner, int index, int side) {
  const uint32_t low_block_mask = ~0U / ((1U << side) + 1);
  const bool is_upper = (index & side) != 0;
  const uint32_t keep_mask = is_upper ? ~low_block_mask : low_block_mask;
  const int rotation = is_upper ? word_bits - side : side;
#ifdef __CUDA_ARCH__
  const uint32_t rotated = __funnelshift_l(partner, partner, rotation);
#else
  const uint32_t rotated = partner << rotation | partner >> (word_bits - rotation);
#endif
  return (own & keep_mask) | (rotated & ~keep_mask);
}

struct alignas(16) BitTile {
  uint32_t words[word_bits];
};

// A band is 32 rows of the slab, and has one word per column.
struct TransposedSlab {
  Slab slab;
  BitTile* tiles;

  WARPLINE_HD int band_count() const { return static_cast<int>(ceil_div<int64_t>(slab.rows, word_bits)); }
  WARPLINE_HD int64_t tile_count() const { return int64_t{band_count()} * slab.row_words(); }
  WARPLINE_HD uint32_t get_word(int column, int band) const {
    const auto index = static_cast<uint32_t>(column);
    return tiles[int64_t{band} * slab.row_words() + index / word_bits].words[index % word_bits];
  }
};

struct TransposeTile {
  TransposedSlab columns;

  WARPLINE_HD void operator()(int64_t index) const {
    const Slab& slab = columns.slab;
    const int64_t first_row = index / slab.row_words() * word_bits, word = index % slab.row_words();
    BitTile tile;
    WARPLINE_UNROLL
    for (int i = 0; i < word_bits; ++i) {
      tile.words[i] = first_row + i < slab.rows ? slab.get_row_data(first_row + i)[word] : 0;
    }
    WARPLINE_UNROLL
    for (int side = word_bits / 2; side > 0; side /= 2) {
      const BitTile previous = tile;
      WARPLINE_UNROLL
      for (int i = 0; i < word_bits; ++i)
        tile.words[i] = swap_blocks(previous.words[i], previous.words[i ^ side], i, side);
    }
    columns.tiles[index] = tile;
  }
};

// Returns 0 for the column past the end, where the exclusive prefix sum stores the total.
struct CountColumnPrimes {
  TransposedSlab columns;

  WARPLINE_HD int64_t operator()(int64_t column) const {
    if (column == columns.slab.columns) return 0;
    int prime_count = 0;
    for (int band = 0; band < columns.band_count(); ++band)
      prime_count += count_ones(columns.get_word(static_cast<int>(column), band));
    return prime_count;
  }
};

}  // namespace warpline::primes
