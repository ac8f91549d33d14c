// A text file's bytes as UTF-8, and what the text formats share.
#pragma once

#include "io/reader.hpp"

namespace warpline::io {

inline constexpr std::string_view byte_order_mark = "\uFEFF";

inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }

inline constexpr size_t text_block_bytes = size_t{1} << 20;
// Arrow's parsers count in 32 bits.
inline constexpr size_t most_row_bytes = size_t{1} << 30;

// Decompressed, recoded if the options name an encoding, and without the last `skip_footer` lines.
Bytes read_text(const std::filesystem::path& path, const TextOptions& options);

// Just past the first line end at or after `from`, be it LF, CRLF or CR, or the CR CR LF that is
// left when CRLF is written in text mode on Windows.
size_t after_line(std::string_view rest, size_t from);
// Also without a byte-order mark.
std::string_view after_first_lines(std::string_view whole, int64_t lines);

// Copies `whole` with `marker` in place of each line that starts a row with the options' `comment`.
// find_row_end(rest) returns the length of the row that starts `rest`.
Bytes replace_comments(std::string_view whole, const TextOptions& options, std::string_view marker,
                       const std::function<size_t(std::string_view rest)>& find_row_end);

// "line 12", for the place in `whole` that `at` points to.
std::string line_at(std::string_view whole, const char* at);

// Throws, naming the line and the `encoding` option.
void require_utf8(std::string_view whole, std::string_view block);

}  // namespace warpline::io
