// The one order of values: -0.0 equals 0.0, and NaN equals NaN and is above infinity.
#pragma once

#include <type_traits>

#include "warpline/bits.hpp"

namespace warpline {

template <class T>
using OrderKey = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

namespace detail {
template <class Key>
inline constexpr Key sign_bit = Key{1} << (8 * sizeof(Key) - 1);
}

// An unsigned integer that orders like `value`, except that it puts -0.0 just below 0.0.
// Unlike order_key it can be undone.
template <class T>
WARPLINE_HD OrderKey<T> exact_key(T value) {
  using Key = OrderKey<T>;
  using Signed = std::make_signed_t<Key>;
  if constexpr (std::is_floating_point_v<T>) {
    const Key bits = bit_cast<Key>(value);
    const auto negative = static_cast<Key>(bit_cast<Signed>(value) >> (8 * sizeof(Key) - 1));
    const Key nan = value != value ? ~Key{0} : 0;
    return (bits ^ (negative | detail::sign_bit<Key>)) | nan;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<Key>(static_cast<Signed>(value)) ^ detail::sign_bit<Key>;
  } else {
    return value;
  }
}

template <class T>
WARPLINE_HD T from_key(OrderKey<T> key) {
  constexpr auto sign = detail::sign_bit<OrderKey<T>>;
  if constexpr (std::is_floating_point_v<T>) {
    return bit_cast<T>((key & sign) != 0 ? key ^ sign : ~key);
  } else {
    return static_cast<T>(std::is_signed_v<T> ? key ^ sign : key);
  }
}

// An unsigned integer that compares exactly as `value` does.
template <class T>
WARPLINE_HD OrderKey<T> order_key(T value) {
  if constexpr (std::is_floating_point_v<T>) value += T{0};  // turns -0.0 into 0.0
  return exact_key(value);
}

}  // namespace warpline
