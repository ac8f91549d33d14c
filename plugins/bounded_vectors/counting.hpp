// Host-side counting, with big integers or a modulus, and a cost estimate for each algorithm.
#pragma once

#include <optional>
#include <string>

#include "equation.hpp"

namespace warpline::vectors {

// Inclusion-exclusion, whose work does not grow with the widths.
std::string count_exact_by_inclusion_exclusion(const Equation& equation);
uint64_t count_modulo_by_inclusion_exclusion(const Equation& equation, uint64_t modulus);
Cost estimate_inclusion_exclusion_cost(const Equation& equation, bool exact);

// Returns the counts of the sums in [first, equation.target], by dynamic programming over the positions.
std::vector<std::string> count_exact_by_table(const Equation& equation, int64_t first);
Cost estimate_exact_table_cost(const Equation& equation, double output_count);

}  // namespace warpline::vectors
