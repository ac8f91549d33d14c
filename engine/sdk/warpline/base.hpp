// Words that all of the SDK shares.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

// Marks code that both devices run. Put it on named functors: nvcc makes a lambda so marked slow on the CPU.
#ifdef __CUDACC__
#define WARPLINE_HD __host__ __device__ __forceinline__
#else
#define WARPLINE_HD inline
#endif

// Precedes a template for both devices whose callers may pass it code for only one.
#ifdef __NVCC__
#define WARPLINE_ANY_VISITOR _Pragma("nv_exec_check_disable")
#else
#define WARPLINE_ANY_VISITOR
#endif

#ifdef __CUDA_ARCH__
#define WARPLINE_UNROLL _Pragma("unroll")
#else
#define WARPLINE_UNROLL
#endif

namespace warpline {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;
using Int128 = __int128;
using Uint128 = unsigned __int128;

template <class T>
WARPLINE_HD constexpr T ceil_div(T dividend, std::type_identity_t<T> divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

// std::min and std::max take references, which device code cannot bind to constants.
template <class T>
WARPLINE_HD constexpr T least(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <class T>
WARPLINE_HD constexpr T greatest(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}

inline std::ostream& operator<<(std::ostream& out, Int128 value) {
  if (value < 0) out << '-';
  Uint128 magnitude = value < 0 ? -static_cast<Uint128>(value) : static_cast<Uint128>(value);
  std::string digits;
  do {
    digits.insert(digits.begin(), static_cast<char>('0' + magnitude % 10));
    magnitude /= 10;
  } while (magnitude != 0);
  return out << digits;
}

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// A failure in words for the user. The engine adds the step's name.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(text(parts...)) {}
};

// Unwinds a plugin after a failure whose reason the engine already holds.
struct Reported {};

inline void check_host(int status) {
  if (status != 0) throw Reported{};
}

}  // namespace warpline
