#include "base/time_format.hpp"

#include <algorithm>
#include <string>

#include "warpline/base.hpp"

namespace warpline {
namespace {

// The letter after each %, with those that stand for several spelled out.
std::string directives(std::string_view format) {
  std::string letters;
  for (size_t at = 0; (at = format.find('%', at)) != std::string_view::npos; ++at) {
    at = format.find_first_not_of("_-^#EO0123456789", at + 1);
    if (at == std::string_view::npos) break;
    switch (format[at]) {
      case 'F':
      case 'D':
      case 'x': letters += "Ymd"; break;
      case 'T':
      case 'X':
      case 'R': letters += "HM"; break;
      case 'r': letters += "IMp"; break;
      default: letters += format[at];
    }
  }
  return letters;
}

}  // namespace

void require_sound_format(std::string_view format) {
  const std::string letters = directives(format);
  const auto has = [&](std::string_view any) { return letters.find_first_of(any) != std::string::npos; };
  const size_t hour = letters.find_first_of("HkIl"), minute = letters.find('M');
  const bool minute_follows_hour = hour != std::string::npos && minute == hour + 1;
  const bool has_loose_minute = has("M") && has("deYy") && !minute_follows_hour;
  if (has_loose_minute || std::ranges::count(letters, 'm') > 1 || std::ranges::count(letters, 'M') > 1)
    throw Error("%m is the month, and %M the minute");
  if (has("Il") != has("p")) throw Error("%I goes with %p, for AM and PM, and %H is the hour out of 24");
  const bool has_iso_week = has("GgV"), has_week_alone = has("UW") && !has("aAuw"), has_day = has("dej");
  if ((has_iso_week || has_week_alone) && !has_day)
    throw Error("a week is read only as %U or %W, with %Y and a day of the week");
  if (has("Gg") && !has("Yy")) throw Error("the year is %Y or %y");
}

bool has_full_date(std::string_view format) {
  const std::string letters = directives(format);
  return letters.find('Y') != std::string::npos && letters.find_first_of("dej") != std::string::npos;
}

std::optional<size_t> get_fixed_digit_count(std::string_view format) {
  size_t digit_count = 0;
  for (; !format.empty(); format.remove_prefix(2)) {
    if (format.size() < 2 || format[0] != '%' || std::string_view("YjymdHMS").find(format[1]) == std::string::npos)
      return std::nullopt;
    digit_count += format[1] == 'Y' ? 4 : format[1] == 'j' ? 3 : 2;
  }
  return digit_count;
}

}  // namespace warpline
