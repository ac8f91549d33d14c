// Finds the mistakes in a `date_format` that strptime would turn into wrong times.
#pragma once

#include <optional>
#include <string_view>

namespace warpline {

void require_sound_format(std::string_view format);

// Whether the format has a four-digit year and a day, which unrelated numbers seldom fit.
bool has_full_date(std::string_view format);

// The length of every time in a format of digits alone, such as "%Y%m%d".
std::optional<size_t> get_fixed_digit_count(std::string_view format);

}  // namespace warpline
