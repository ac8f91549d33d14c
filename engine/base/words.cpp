#include "base/words.hpp"

#include <arrow/util/utf8.h>

#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <mutex>
#include <set>

#include "warpline/names.hpp"

namespace warpline {

std::string in_units(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return std::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units.at(unit));
}

std::string in_bytes(int64_t bytes) {
  return bytes < 1024 ? text(bytes, " bytes") : text(bytes, " bytes (", in_units(static_cast<double>(bytes)), ")");
}

std::string with_commas(int64_t count) {
  std::string digits = std::to_string(count);
  for (int64_t at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::optional<int64_t> parse_bytes(std::string_view words) {
  double amount = 0;
  const auto [rest, error] = std::from_chars(words.begin(), words.end(), amount);
  if (error != std::errc()) return std::nullopt;
  const std::string unit = lowered(trimmed({rest, words.end()}));
  if (!unit.empty() && unit != "b") {
    const size_t power = std::string_view("kmgtp").find(unit[0]);
    const std::string suffix = unit.substr(1);
    if (power == std::string_view::npos || (!suffix.empty() && suffix != "b" && suffix != "ib"))
      return std::nullopt;
    amount *= std::pow(suffix == "b" ? 1000 : 1024, power + 1);  // a bare "8G" is binary, as in Slurm
  }
  return amount >= 1 && amount < 0x1p63 ? std::optional(static_cast<int64_t>(amount)) : std::nullopt;
}

bool is_utf8(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes);
}

std::string printable(std::string_view value, size_t most_bytes) {
  size_t length = std::min(value.size(), most_bytes);
  while (length > 0 && length < value.size() && continues_character(value[length])) --length;
  std::string result;
  for (const char c : escape_controls(value.substr(0, length))) result += c == '\n' ? "\\n" : std::string(1, c);
  return length < value.size() ? result + "..." : result;
}

std::string escape_controls(std::string_view message) {
  std::string result;
  for (size_t i = 0; i < message.size(); ++i) {
    const auto byte = static_cast<uint8_t>(message[i]);
    // Terminals also obey the C1 controls, U+0080 to U+009F.
    if (byte == 0xC2 && i + 1 < message.size() && (static_cast<uint8_t>(message[i + 1]) & 0xE0) == 0x80) {
      result += std::format("\\u{:04x}", static_cast<uint8_t>(message[++i]));
    } else if ((byte < ' ' && byte != '\n') || byte == 0x7F) {
      result += byte == '\t' ? "\\t" : std::format("\\x{:02x}", byte);
    } else {
      result += message[i];
    }
  }
  return result;
}

const char* interned(std::string_view value) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> texts;
  const std::lock_guard lock(mutex);
  return texts.emplace(value).first->c_str();
}

}  // namespace warpline
