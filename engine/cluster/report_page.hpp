// Runs as one HTML page, which has no script and loads nothing.
#pragma once

#include "cluster/run_record.hpp"

namespace warpline::cluster {

// There is at least one run.
std::string report_page(const std::vector<RunRecord>& runs);

}  // namespace warpline::cluster
