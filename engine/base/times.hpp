// Dates and timestamps as text, and back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.hpp"

namespace warpline {

struct Moment {
  int64_t seconds = 0;  // since 1970, in UTC
  int32_t nanoseconds = 0;
  bool has_time = false;

  // Nothing if that precision or range would change it.
  std::optional<int64_t> ticks(int second_digits) const;
  std::optional<int32_t> days() const;
};

// How to read 03/04/2025. With `unknown`, only a date that starts with its year or names its month is read.
enum class DateOrder : uint8_t { unknown, day_first, month_first };

// A date, then perhaps a time of day and a zone.
std::optional<Moment> parse_moment(std::string_view words, DateOrder order = DateOrder::unknown);
// As strptime, with %f for a fraction of a second.
std::optional<Moment> parse_moment(std::string_view words, const std::string& format);
// Whether it has the look of 3/4/25, which only a format can settle.
bool is_short_date(std::string_view words);

// ISO 8601.
void append_date(std::string& out, int64_t days);
void append_timestamp(std::string& out, int64_t ticks, int second_digits);

}  // namespace warpline
