#include "io/text_file.hpp"

#include "base/recode.hpp"
#include "base/words.hpp"
#include "io/compression.hpp"
#include "io/input_file.hpp"
#include "io/spool.hpp"

namespace warpline::io {
namespace {

Bytes as_utf8(std::string_view bytes, const std::string& encoding, int64_t most_held_bytes) {
  Spool spool(std::ssize(bytes) * 2, most_held_bytes);
  const bool is_valid = recode(bytes, encoding, [&](std::string_view block) { spool.append(block); });
  Bytes recoded = spool.finish();
  const std::string_view utf8(*recoded);
  if (!is_valid) throw Error(line_at(utf8, utf8.end()), " is not in the encoding ", encoding);
  return recoded;
}

}  // namespace

Bytes read_text(const std::filesystem::path& path, const TextOptions& options) {
  Bytes bytes = decompressed(map_file(path), compression_of(path), options.most_held_bytes);
  if (!options.encoding.empty())
    bytes = as_utf8(std::string_view(*bytes), options.encoding, options.most_held_bytes);
  std::string_view kept(*bytes);
  for (int64_t left = options.skip_footer.value_or(0); left > 0 && !kept.empty(); --left) {
    kept = kept.substr(0, kept.find_last_not_of(" \r\n\x1A") + 1);
    kept = kept.substr(0, kept.find_last_of("\r\n") + 1);
  }
  return arrow::SliceBuffer(bytes, 0, std::ssize(kept));
}

Bytes replace_comments(std::string_view whole, const TextOptions& options, std::string_view marker,
                       const std::function<size_t(std::string_view rest)>& find_row_end) {
  Spool spool(std::ssize(whole), options.most_held_bytes);
  const char* copied = whole.begin();
  for (std::string_view rest = after_first_lines(whole, options.skip_rows.value_or(0)); !rest.empty();) {
    if (!rest.starts_with(options.comment)) {
      rest.remove_prefix(find_row_end(rest));
      continue;
    }
    spool.append({copied, rest.begin()});
    spool.append(marker);
    copied = std::ranges::find_if(rest, is_line_end);
    rest.remove_prefix(after_line(rest, 0));
  }
  spool.append({copied, whole.end()});
  return spool.finish();
}

size_t after_line(std::string_view rest, size_t from) {
  const auto end = static_cast<size_t>(
      std::find_if(rest.begin() + std::min(from, rest.size()), rest.end(), is_line_end) - rest.begin());
  const std::string_view ending = rest.substr(end);
  return std::min(rest.size(), end + (ending.starts_with("\r\r\n") ? 3 : ending.starts_with("\r\n") ? 2 : 1));
}

std::string_view after_first_lines(std::string_view whole, int64_t lines) {
  if (whole.starts_with(byte_order_mark)) whole.remove_prefix(byte_order_mark.size());
  for (; lines > 0 && !whole.empty(); --lines) whole.remove_prefix(after_line(whole, 0));
  return whole;
}

std::string line_at(std::string_view whole, const char* at) {
  const char line_end = whole.find('\n') == std::string_view::npos ? '\r' : '\n';
  return text("line ", 1 + std::count(whole.begin(), at, line_end));
}

void require_utf8(std::string_view whole, std::string_view block) {
  // UTF-16 passes for UTF-8 but for its zero bytes.
  const auto is_text = [](std::string_view part) {
    return is_utf8(part) && part.find('\0') == std::string_view::npos;
  };
  if (is_text(block)) return;
  std::string_view line;
  while (is_text(line = block.substr(0, block.find('\n')))) block.remove_prefix(line.size() + 1);
  throw Error(line_at(whole, block.begin()),
              line.find('\0') != std::string_view::npos ? " holds a NUL byte, and so" : "",
              " is not UTF-8 text; give the input its `encoding`, such as latin1, cp1252 or utf-16");
}

}  // namespace warpline::io
