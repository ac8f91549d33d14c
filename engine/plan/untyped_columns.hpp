// Finds the types that a step needs for columns without values, such as the key of a header-only lookup.
//
// Expressions convert such columns themselves. For other uses only the plugin knows what it accepts, so the step is
// planned again with other types, greedily, for as long as that removes errors.
#pragma once

#include "plan/step.hpp"

namespace warpline::plan {

// `failed` is the step as planned without assigned types. count_errors(types) plans it again.
AssignedTypes infer_column_types(const Step& failed, const std::function<const Schema&(size_t table)>& get_schema,
                                 const Scope& scope,
                                 const std::function<size_t(const AssignedTypes&)>& count_errors);

}  // namespace warpline::plan
