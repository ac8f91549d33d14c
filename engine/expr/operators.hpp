// The typing rules of each operator and function. Each throws an Error for operands that it does not take.
#pragma once

#include "expr/term.hpp"

namespace warpline::expr {

using Terms = std::vector<TermPtr>;

// `word` is as in Syntax.
TermPtr apply_operator(const std::string& word, const Terms& operands);
// value in (candidates...), with SQL's rules for null.
TermPtr apply_membership(const TermPtr& value, const Terms& candidates);
TermPtr apply_function(const std::string& name, const Terms& arguments);

TermPtr choose(const TermPtr& condition, const TermPtr& then, const TermPtr& otherwise);

}  // namespace warpline::expr
