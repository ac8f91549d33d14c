// What a text file with these contents reads as.
#pragma once

#include "support/files.hpp"

namespace warpline::testing {

inline std::string csv(const std::string& contents, const std::string& options = "") {
  return reading("t.csv", contents, options);
}

inline std::string jsonl(const std::string& contents, const std::string& options = "") {
  return reading("t.jsonl", contents, options);
}

}  // namespace warpline::testing
