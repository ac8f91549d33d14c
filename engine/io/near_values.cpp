#include "io/near_values.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

bool is_marked_number(std::string_view cell) {
  constexpr std::array<std::string_view, 10> marks{"%", "$", "€", "£", "¥", "(", ")", "-", "\u2212", "\u00A0"};
  const size_t written = cell.size();
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view mark : marks) {
      if (cell.starts_with(mark)) cell = trimmed(cell.substr(mark.size()));
      if (cell.ends_with(mark)) cell = trimmed(cell.substr(0, cell.size() - mark.size()));
    }
  }
  if (cell.size() == written) return false;
  Evidence evidence;
  evidence.see(cell, {});
  return !evidence.is_empty() && !evidence.is_settled_text() && is_digit(cell.back());
}

// The runs of characters that pass the test.
std::vector<std::string_view> runs_of(std::string_view cell, bool (*passes)(char)) {
  std::vector<std::string_view> runs;
  for (const char* at = cell.begin(); (at = std::find_if(at, cell.end(), passes)) != cell.end();
       at = runs.back().end())
    runs.emplace_back(at, std::find_if_not(at, cell.end(), passes));
  return runs;
}

// A year with a time of day and only short words, or a day, one word and a year.
bool is_like_date(std::string_view cell) {
  constexpr size_t longest = 45;
  if (cell.size() > longest) return false;
  const auto numbers = runs_of(cell, is_digit);
  const auto words = runs_of(cell, [](char c) { return static_cast<uint8_t>(c) >= 'A'; });
  if (std::ranges::none_of(numbers, is_year)) return false;
  const auto starts_minutes = [](std::string_view a, std::string_view b) {
    return a.size() <= 2 && *a.end() == ':' && a.end() + 1 == b.begin() && b.size() == 2;
  };
  if (std::ranges::adjacent_find(numbers, starts_minutes) != numbers.end())
    return std::ranges::all_of(words, [](std::string_view word) { return word.size() <= 4; });
  return numbers.size() == 2 && words.size() == 1 && words[0].size() >= 3 && numbers[0].size() <= 2 &&
         cell.starts_with(numbers[0]) && cell.ends_with(numbers[1]);
}

}  // namespace

bool is_year(std::string_view cell) {
  return cell.size() == 4 && (cell.starts_with("19") || cell.starts_with("20")) &&
         std::ranges::all_of(cell, is_digit);
}

bool are_mostly_values(std::span<const std::string_view> cells, const Spelling& spelling) {
  constexpr size_t enough = 100;
  std::set<std::string_view> words;
  size_t values = 0;
  for (const std::string_view cell : cells) {
    if (values + words.size() == enough) break;
    if (words.contains(cell)) continue;
    Evidence evidence;
    evidence.see(cell, spelling);
    if (evidence.is_settled_text() && !is_marked_number(cell) && !is_like_date(cell)) {
      words.insert(cell);
    } else if (!evidence.is_empty()) {
      ++values;
    }
  }
  return values > 0 && values >= words.size();
}

}  // namespace warpline::io
