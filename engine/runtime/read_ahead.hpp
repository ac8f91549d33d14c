// Decodes the first rows of the first input while CUDA starts, which would otherwise leave every core idle.
#pragma once

#include "plan/plan.hpp"

namespace warpline::runtime {

// Goes on until `is_ready()`, or until a bounded amount is held. The dataset hands the rows out when they are read.
void read_ahead(plan::JobPlan& plan, const std::function<bool()>& is_ready);

}  // namespace warpline::runtime
