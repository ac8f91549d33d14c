// The Gregorian calendar, for both devices and for any year. std::chrono serves neither.
#pragma once

#include "warpline/base.hpp"

namespace warpline {

inline constexpr int64_t seconds_per_day = 86400;

WARPLINE_HD constexpr int64_t floor_div(int64_t dividend, int64_t positive_divisor) {
  return dividend / positive_divisor - (dividend % positive_divisor < 0 ? 1 : 0);
}

WARPLINE_HD constexpr int64_t power_of_ten(int exponent) {
  int64_t power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

struct CivilDate {
  int64_t year;
  int month;
  int day;

  bool operator==(const CivilDate&) const = default;
};

// Years here begin on 1 March, which puts the leap day last. Days count from 1970-01-01.
WARPLINE_HD constexpr int64_t first_of_march(int64_t year) {
  return year * 365 + floor_div(year, 4) - floor_div(year, 100) + floor_div(year, 400) - 719468;
}

// From March, months run 31, 30, 31, 30, 31 days and repeat.
WARPLINE_HD constexpr int days_before_month(int months_after_march) { return (153 * months_after_march + 2) / 5; }

WARPLINE_HD constexpr int64_t days_from_civil(CivilDate date) {
  return first_of_march(date.year - (date.month <= 2 ? 1 : 0)) + days_before_month((date.month + 9) % 12) +
         date.day - 1;
}

WARPLINE_HD constexpr CivilDate civil_from_days(int64_t days) {
  int64_t year = floor_div((days + 719468) * 400, 146097) + 1;  // at most two too high
  while (first_of_march(year) > days) --year;
  const auto day_of_year = static_cast<int>(days - first_of_march(year));
  const int months = (5 * day_of_year + 2) / 153;
  return {year + (months >= 10 ? 1 : 0), (months + 2) % 12 + 1, day_of_year - days_before_month(months) + 1};
}

}  // namespace warpline
