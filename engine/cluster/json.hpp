// JSON that carries any path or word unchanged, although JSON's own strings must be UTF-8.
#pragma once

#include <nlohmann/json.hpp>

namespace warpline::cluster {

using Json = nlohmann::json;

// A string or, failing that, an array of bytes.
inline Json packed(const std::string& words) {
  try {
    static_cast<void>(Json(words).dump());
    return words;
  } catch (const Json::type_error&) {
    return std::vector<uint8_t>(words.begin(), words.end());
  }
}

inline std::string unpacked(const Json& json) {
  if (json.is_string()) return json;
  const std::vector<uint8_t> bytes = json;
  return {bytes.begin(), bytes.end()};
}

}  // namespace warpline::cluster
