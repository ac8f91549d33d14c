// What a plain YAML scalar means under YAML 1.2, which yaml-cpp does not follow.
#pragma once

#include <optional>
#include <string_view>

#include "warpline/abi.h"
#include "warpline/base.hpp"

namespace warpline::job {

struct Scalar {
  wl_node_kind kind = WL_TEXT;
  double number = 0;
  std::optional<Int128> whole;
};

// Quoted text is never anything but text, though an integer parameter still takes "2^10".
Scalar resolve_scalar(std::string_view words, bool quoted);

// Reads 12, 0x1F, 1e12, 1_000_000 and sums of products such as 2^64-1, exactly.
std::optional<Int128> parse_whole(std::string_view words);

}  // namespace warpline::job
