// Gives an expression its meaning: finds its columns, checks its types, and makes conversions explicit.
#pragma once

#include <functional>

#include "expr/syntax.hpp"
#include "expr/term.hpp"
#include "warpline/schema.hpp"

namespace warpline::expr {

// Intermediate values that one expression may hold at once. It takes thousands of terms to need more.
inline constexpr int most_registers = 10;

// Finds a column, or throws an Error that says why not.
using FindColumn = std::function<TermPtr(const std::string& name)>;

// Throws an ExpressionError. The result's `source` is complete, so equal sources mean equal expressions.
TermPtr bind(const Syntax& syntax, std::string_view source, const FindColumn& find_column);

}  // namespace warpline::expr
