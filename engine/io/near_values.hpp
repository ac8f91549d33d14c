// Tells text that looks like a number or a date. No value is read by these guesses.
#pragma once

#include <span>
#include <string_view>

#include "io/cells.hpp"

namespace warpline::io {

bool is_year(std::string_view cell);

// Those such as 15%, $5, (2.50) or 3. März 2024 count as values. A word counts once, as N/A may fill most of a
// column.
bool are_mostly_values(std::span<const std::string_view> cells, const Spelling& spelling);

}  // namespace warpline::io
