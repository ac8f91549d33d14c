// Set membership for the numbers of `in`: open addressing with linear probing, in a table that the host builds.
#pragma once

#include <bit>
#include <vector>

#include "warpline/executor.hpp"
#include "warpline/folds.hpp"

namespace warpline::kernels {

// A number is its 64 bits in its expression domain. One member stands for an empty slot, so slots need no flag.
struct NumberSetView {
  const uint64_t* slots;
  uint64_t empty;
  int bits;  // of a slot index

  // Returns the slot that holds `number`, or the first empty one in its probe sequence.
  WARPLINE_HD uint64_t find_slot(uint64_t number) const {
    uint64_t slot = (number ^ number >> 32) * 0x9E3779B97F4A7C15 >> (64 - bits);
    while (bool(int{slots[slot] != number} & int{slots[slot] != empty})) slot = (slot + 1) & low_bits(bits);
    return slot;
  }
};

template <class T>
struct IsInNumberSet {
  View<T> values;
  NumberSetView set;

  WARPLINE_HD bool operator()(int64_t i) const {
    uint64_t number = 0;
    if constexpr (std::is_floating_point_v<T>) {
      number = bit_cast<uint64_t>(static_cast<double>(values[i]) + 0.0);  // -0.0 becomes 0.0
    } else {
      number = static_cast<uint64_t>(static_cast<Widened<T>>(values[i]));
    }
    return number == set.empty || set.slots[set.find_slot(number)] == number;
  }
};

// Returns a bool column without nulls.
template <class Exec>
Column find_in_number_set(const Exec& exec, const Column& values, const std::vector<uint64_t>& numbers) {
  if (numbers.empty()) return {Kind::boolean, values.size, exec.template zeros<uint8_t>(values.size)};
  // A small set gets a load factor under 1/32, so that the probe loop is well predicted.
  constexpr int max_sparse_bits = 14;
  const int min_bits = static_cast<int>(std::bit_width(numbers.size())) + 1;
  const int bits = greatest(min_bits, least(min_bits + 4, max_sparse_bits));
  std::vector<uint64_t> slots(size_t{1} << bits, numbers[0]);
  NumberSetView set{slots.data(), numbers[0], bits};
  for (const uint64_t number : numbers) slots[set.find_slot(number)] = number;
  const Array<uint64_t> uploaded = exec.upload(slots);
  set.slots = uploaded.data();
  return with_storage(values.type.kind, [&]<class T>(Tag<T>) {
    return exec.tabulate(values.size, IsInNumberSet<T>{values.view<T>(), set});
  });
}

}  // namespace warpline::kernels
