// Quantities in words, for logs and messages, and back.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "warpline/base.hpp"

namespace warpline {

// "1.5 GiB"
std::string in_units(double bytes);
// "1610612736 bytes (1.5 GiB)"
std::string in_bytes(int64_t bytes);
// "1,610,612,736"
std::string with_commas(int64_t count);
// Reads "8GiB", "500 MB" or "1024".
std::optional<int64_t> parse_bytes(std::string_view words);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether it is these small ASCII letters, in either case.
inline bool is_word(std::string_view word, std::string_view letters) {
  return std::ranges::equal(word, letters, {}, [](char c) { return c | ('a' - 'A'); });
}

bool is_utf8(std::string_view bytes);

// Whether this byte of UTF-8 is not the first of its character.
inline bool continues_character(char c) { return (static_cast<uint8_t>(c) & 0xC0) == 0x80; }

// The start of a user's text, with control characters made visible so that it cannot disturb a terminal.
std::string printable(std::string_view value, size_t most_bytes = 60);

// The whole message, with control characters other than line feeds made visible.
std::string escape_controls(std::string_view message);

// A copy that lasts as long as the process. Equal texts share one, so they compare as pointers.
const char* interned(std::string_view value);

}  // namespace warpline
