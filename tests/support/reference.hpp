// The contract's segment functions, written as plainly as can be.
#pragma once

#include "support/values.hpp"

namespace warpline::testing::reference {

// The result for one segment of a column of `type`. An integer result that does not fit gives the text "overflow".
Json reduce(const std::string& function, const std::string& type, const Json& segment);
// "lag" and "lead" go two places, with the type's zero beyond the segment.
Json scan(const std::string& function, const std::string& type, Json segment, bool reverse, bool exclusive);

// How a job spells the function of `x`.
std::string call(const std::string& function, const std::string& type);

// The rows in the stable order of these key columns.
std::vector<size_t> order(const std::vector<Json>& keys, const std::vector<bool>& descending = {});
// The rows of each key, with keys ascending.
std::vector<std::vector<size_t>> groups(const std::vector<Json>& keys);
Json pick(const Json& column, const std::vector<size_t>& rows);

}  // namespace warpline::testing::reference
