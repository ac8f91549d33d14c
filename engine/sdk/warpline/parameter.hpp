// How each C++ type is read from a job, and what its JSON Schema is.
// Specialize Parameter<T> to add a type of your own.
#pragma once

#include <cmath>
#include <concepts>
#include <iomanip>
#include <limits>

#include "warpline/names.hpp"
#include "warpline/node.hpp"
#include "warpline/type.hpp"

namespace warpline {

// What a parameter may be, beyond its type. For a list or map it applies to each value.
struct Limits {
  std::optional<Int128> low{};
  std::optional<Int128> high{};
  std::vector<std::string> choices{};
};

inline Limits at_least(Int128 low) { return {.low = low}; }
inline Limits between(Int128 low, Int128 high) { return {.low = low, .high = high}; }
// The names of an enum's values, in order.
inline Limits one_of(std::vector<std::string> names) { return {.choices = std::move(names)}; }

// A map from the job, in the order written.
template <class T>
struct Entry {
  ColumnName key;
  T value;

  std::string name() const { return key.str(); }
};
template <class T>
using Entries = std::vector<Entry<T>>;

// `{a: b}`, or a list in which each name pairs with itself.
struct NamePairs : Entries<ColumnName> {};

namespace detail {

inline std::string json_string(std::string_view value) {
  std::ostringstream out;
  out << '"' << std::hex << std::setfill('0');
  for (const char c : value) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      out << "\\u" << std::setw(4) << static_cast<int>(c);
    } else {
      out << c;
    }
  }
  out << '"';
  return out.str();
}

// Every scalar may also be a string, since "${name}" can stand for it. The title is for people.
inline std::string scalar_schema(std::string_view title, std::string_view json_types) {
  return text(R"("title":)", json_string(title), R"(,"type":["string")", json_types, "]");
}

}  // namespace detail

// read() throws a JobError; schema() gives the members of a JSON object; show() gives a default as JSON.
template <class T>
struct Parameter;

template <>
struct Parameter<bool> {
  static bool read(Node node, const Limits&) {
    if (node.kind() != WL_BOOL) throw JobError(node, "expected true or false, not ", node.quoted());
    return node.raw()->number != 0;
  }
  static std::string schema(const Limits&) { return detail::scalar_schema("true or false", R"(,"boolean")"); }
  static std::string show(bool value, const Limits&) { return value ? "true" : "false"; }
};

template <class T>
  requires std::integral<T> || std::same_as<T, Int128>
struct Parameter<T> {
  static T read(Node node, const Limits& limits) {
    const std::optional<Int128> value = node.whole();
    if (!value) throw JobError(node, "expected an integer, not ", node.quoted());
    const Int128 low = limits.low.value_or(std::numeric_limits<T>::min());
    const Int128 high = limits.high.value_or(std::numeric_limits<T>::max());
    if (*value < low) throw JobError(node, node.str(), " is too small; the least is ", low);
    if (*value > high) throw JobError(node, node.str(), " is too large; the most is ", high);
    return static_cast<T>(*value);
  }
  static std::string schema(const Limits& limits) {
    const std::string from = limits.low ? text(" from ", *limits.low) : "";
    const std::string to = limits.high ? text(" to ", *limits.high) : "";
    return detail::scalar_schema("integer" + from + to, R"(,"number")");
  }
  static std::string show(T value, const Limits&) { return text(static_cast<Int128>(value)); }
};

template <>
struct Parameter<double> {
  static double read(Node node, const Limits&) {
    if (const std::optional<Int128> whole = node.whole()) return static_cast<double>(*whole);
    if (node.kind() != WL_NUMBER && node.kind() != WL_INTEGER)
      throw JobError(node, "expected a number, not ", node.quoted());
    return node.raw()->number;
  }
  static std::string schema(const Limits&) { return detail::scalar_schema("number", R"(,"number")"); }
  static std::string show(double value, const Limits&) { return std::isfinite(value) ? text(value) : ""; }
};

template <std::derived_from<Node> T>
struct Parameter<T> {
  static T read(Node node, const Limits&) {
    if (!node.is_scalar() || (node.kind() == WL_NULL && !std::same_as<T, Formula>)) {
      throw JobError(node, "expected ", T::meaning, ", not ", node.quoted());
    }
    return T{node};
  }
  static std::string schema(const Limits&) { return detail::scalar_schema(T::meaning, R"(,"number","boolean")"); }
};

template <>
struct Parameter<std::string> {
  static std::string read(Node node, const Limits& limits) { return Parameter<Text>::read(node, limits).str(); }
  static std::string schema(const Limits& limits) { return Parameter<Text>::schema(limits); }
  static std::string show(const std::string& value, const Limits&) {
    return value.empty() ? "" : detail::json_string(value);
  }
};

template <>
struct Parameter<Type> {
  static Type read(Node node, const Limits& limits) {
    const std::string name = Parameter<std::string>::read(node, limits);
    if (const std::optional<Type> type = Type::named(name)) return *type;
    throw JobError(node, "unknown type '", name, "'", suggestion(name, kind_names));
  }
  static std::string schema(const Limits&) { return detail::scalar_schema("type", ""); }
};

template <class T>
  requires std::is_enum_v<T>
struct Parameter<T> {
  static T read(Node node, const Limits& limits) {
    const std::string name = Parameter<std::string>::read(node, limits);
    const auto found = std::find(limits.choices.begin(), limits.choices.end(), name);
    if (found == limits.choices.end())
      throw JobError(node, "unknown value '", name, "'", suggestion(name, limits.choices));
    return static_cast<T>(found - limits.choices.begin());
  }
  static std::string schema(const Limits& limits) {
    return text(R"("title":)", detail::json_string(joined(limits.choices, ", ")), R"(,"anyOf":[{"enum":[")",
                joined(limits.choices, R"(",")"), R"("]},{"type":"string","pattern":"\\$\\{"}])");
  }
  static std::string show(T value, const Limits& limits) {
    return detail::json_string(limits.choices.at(static_cast<size_t>(value)));
  }
};

template <class T>
struct Parameter<std::optional<T>> {
  static std::optional<T> read(Node node, const Limits& limits) { return Parameter<T>::read(node, limits); }
  static std::string schema(const Limits& limits) { return Parameter<T>::schema(limits); }
};

template <class T>
struct Parameter<std::vector<T>> {
  static std::vector<T> read(Node node, const Limits& limits) {
    if (!node.is_list()) return {Parameter<T>::read(node, limits)};
    std::vector<T> values;
    for (size_t i = 0; i < node.size(); ++i) values.push_back(Parameter<T>::read(node.item(i), limits));
    return values;
  }
  static std::string schema(const Limits& limits) {
    const std::string item = Parameter<T>::schema(limits);
    return text(R"("anyOf":[{"type":"array","items":{)", item, "}},{", item, "}]");
  }
};

template <class T>
struct Parameter<Entries<T>> {
  static Entries<T> read(Node node, const Limits& limits) {
    if (!node.is_map() || node.size() == 0) throw JobError(node, "expected entries of the form name: value");
    Entries<T> entries;
    for (size_t i = 0; i < node.size(); ++i) {
      entries.push_back({ColumnName{node.key(i)}, Parameter<T>::read(node.item(i), limits)});
    }
    return entries;
  }
  static std::string schema(const Limits& limits) {
    return text(R"("type":"object","additionalProperties":{)", Parameter<T>::schema(limits), "}");
  }
};

template <>
struct Parameter<NamePairs> {
  static NamePairs read(Node node, const Limits& limits) {
    if (node.is_map()) return {Parameter<Entries<ColumnName>>::read(node, limits)};
    NamePairs pairs;
    for (const ColumnName& name : Parameter<std::vector<ColumnName>>::read(node, limits))
      pairs.push_back({name, name});
    if (pairs.empty()) throw JobError(node, "expected at least one column");
    return pairs;
  }
  static std::string schema(const Limits& limits) {
    return text(R"("title":"columns, or map of name: column","anyOf":[{)",
                Parameter<std::vector<ColumnName>>::schema(limits), "},{",
                Parameter<Entries<ColumnName>>::schema(limits), "}]");
  }
};

}  // namespace warpline
