// Column types, and the step from a type known at run time to the C++ type that stores it.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

#include "warpline/abi.h"
#include "warpline/base.hpp"

namespace warpline {

// A bool is one byte, a date is int32 days and a timestamp int64 ticks since 1970.
// Text and opaque values are int32 codes into the column's dictionary, which stays on the host.
// clang-format off
enum class Kind : int32_t {
  boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64, text, date, timestamp, opaque
};
inline constexpr std::array<std::string_view, 14> kind_names = {
  "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "text",
  "date", "timestamp"
};
// clang-format on

template <class T>
struct Tag {
  using type = T;
};

// Calls visit(Tag<T>{}) with the C++ type that stores `kind`.
template <class Visitor>
decltype(auto) with_storage(Kind kind, Visitor&& visit) {
  switch (kind) {
    case Kind::int8: return visit(Tag<int8_t>{});
    case Kind::int16: return visit(Tag<int16_t>{});
    case Kind::int64:
    case Kind::timestamp: return visit(Tag<int64_t>{});
    case Kind::boolean:
    case Kind::uint8: return visit(Tag<uint8_t>{});
    case Kind::uint16: return visit(Tag<uint16_t>{});
    case Kind::uint32: return visit(Tag<uint32_t>{});
    case Kind::uint64: return visit(Tag<uint64_t>{});
    case Kind::float32: return visit(Tag<float>{});
    case Kind::float64: return visit(Tag<double>{});
    default: return visit(Tag<int32_t>{});
  }
}

// For code that only moves values: four instantiations instead of ten.
template <class Visitor>
decltype(auto) with_width(int bytes, Visitor&& visit) {
  switch (bytes) {
    case 1: return visit(Tag<uint8_t>{});
    case 2: return visit(Tag<uint16_t>{});
    case 4: return visit(Tag<uint32_t>{});
    default: return visit(Tag<uint64_t>{});
  }
}

template <class T>
constexpr Kind kind_of() {
  constexpr int doublings = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
  if (std::is_same_v<T, bool>) return Kind::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Kind::float32 : Kind::float64;
  return static_cast<Kind>(static_cast<int>(std::is_signed_v<T> ? Kind::int8 : Kind::uint8) + doublings);
}

struct Type {
  Kind kind = Kind::int64;
  bool is_list = false;
  int second_digits = 0;
  const char* detail = nullptr;

  Type() = default;
  Type(Kind of) : kind(of), second_digits(of == Kind::timestamp ? 6 : 0) {}  // NOLINT(*-explicit-*)
  explicit Type(const wl_type& raw)
      : kind(static_cast<Kind>(raw.kind)),
        is_list(raw.is_list != 0),
        second_digits(raw.second_digits),
        detail(raw.detail) {}

  // Reads a name such as "int32" or "list<float64>".
  static std::optional<Type> named(std::string_view name) {
    const bool list = name.starts_with("list<") && name.ends_with(">");
    if (list) name = name.substr(5, name.size() - 6);
    for (size_t i = 0; i < kind_names.size(); ++i) {
      if (name == kind_names[i]) return Type(static_cast<Kind>(i)).listed(list);
    }
    return std::nullopt;
  }

  wl_type raw() const { return {static_cast<int32_t>(kind), is_list, static_cast<int16_t>(second_digits), detail}; }

  Type listed(bool list = true) const {
    Type result = *this;
    result.is_list = list;
    return result;
  }
  Type element() const { return listed(false); }

  // These speak of a list's elements.
  bool is_signed() const { return kind >= Kind::int8 && kind <= Kind::int64; }
  bool is_integer() const { return kind >= Kind::int8 && kind <= Kind::uint64; }
  bool is_float() const { return kind == Kind::float32 || kind == Kind::float64; }
  bool is_number() const { return is_integer() || is_float(); }
  bool is_arithmetic() const { return is_number() || kind == Kind::boolean; }
  bool is_time() const { return kind == Kind::date || kind == Kind::timestamp; }
  bool is_coded() const { return kind == Kind::text || kind == Kind::opaque; }
  int width() const {
    return with_storage(kind, []<class T>(Tag<T>) { return static_cast<int>(sizeof(T)); });
  }

  std::string name() const {
    const std::string scalar(kind == Kind::opaque ? detail : kind_names[static_cast<size_t>(kind)]);
    return is_list ? "list<" + scalar + ">" : scalar;
  }

  bool operator==(const Type&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.name(); }

// The narrowest type for the values of both, if there is one. Casts to it are checked, since uint64
// lacks the negative integers and float64 the largest.
inline std::optional<Type> common_type(const Type& a, const Type& b) {
  if (a == b) return a;
  if (a.is_list != b.is_list) return std::nullopt;
  if (a.is_time() && b.is_time()) return a.kind == Kind::date || b.second_digits > a.second_digits ? b : a;
  if (!a.is_number() || !b.is_number()) return std::nullopt;
  Kind kind = Kind::int64;
  if (a.is_float() || b.is_float()) {
    kind = Kind::float64;
  } else if (a.kind == Kind::uint64 || b.kind == Kind::uint64) {
    kind = Kind::uint64;
  } else if (a.is_signed() == b.is_signed()) {
    kind = greatest(a.kind, b.kind);
  }
  return Type(kind).listed(a.is_list);
}

}  // namespace warpline
