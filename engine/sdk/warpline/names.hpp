// Matching what a user typed against the names that exist.
#pragma once

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "warpline/base.hpp"

namespace warpline {

inline std::string_view trimmed(std::string_view value) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!value.empty() && is_space(value.front())) value.remove_prefix(1);
  while (!value.empty() && is_space(value.back())) value.remove_suffix(1);
  return value;
}

inline std::string lowered(std::string_view value) {
  std::string result(value);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

// Whether two column names differ by nothing but case or outer spaces.
inline bool is_same_name(std::string_view a, std::string_view b) {
  return lowered(trimmed(a)) == lowered(trimmed(b));
}

template <class Names>
std::string joined(const Names& names, std::string_view separator = ", ") {
  std::string result;
  bool first = true;
  for (const auto& name : names) {
    if (!std::exchange(first, false)) result += separator;
    result += name;
  }
  return result;
}

inline size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = std::exchange(row[0], i + 1);
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (a[i] == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

// The end of a message about an unknown name: the nearest known one or, if none is near, the first few.
template <class Names>
std::string suggestion(std::string_view unknown, const Names& known) {
  constexpr size_t compared_length = 100;
  constexpr size_t listed_names = 20;
  const std::string wanted = lowered(unknown.substr(0, compared_length));
  std::vector<std::string_view> names(std::begin(known), std::end(known));
  std::string_view nearest;
  size_t distance = SIZE_MAX;
  for (const std::string_view name : names) {
    const size_t edits = edit_distance(wanted, lowered(name.substr(0, compared_length)));
    if (edits < distance) std::tie(nearest, distance) = std::pair(name, edits);
  }
  if (names.empty()) return "; there are none";
  if (distance <= (wanted.size() + 1) / 2 && distance < wanted.size())
    return text("; did you mean '", nearest, "'?");
  const bool cut = names.size() > listed_names;
  if (cut) names.resize(listed_names);
  return text("; the choices are ", joined(names), cut ? ", ..." : "");
}

}  // namespace warpline
