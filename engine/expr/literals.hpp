// Converts literals to the type that they are compared with.
#pragma once

#include "expr/term.hpp"

namespace warpline::expr {

// Returns the bits of a number or time literal in the domain of `type`. Returns nothing if `term` is no such
// literal, or if no value of that domain equals it. For float32 the literal is rounded first, unless it is out of
// range.
std::optional<uint64_t> convert_literal(const Term& term, const Type& type);

}  // namespace warpline::expr
