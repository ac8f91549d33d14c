// Fills in ${name}. It works on the parsed tree, so a value cannot change the job's structure.
#pragma once

#include "job/document.hpp"

namespace warpline::job {

// From --set NAME=VALUE.
struct Setting {
  std::string name;
  std::string value;
};

void apply_parameters(Document& document, const std::vector<Setting>& settings, Diagnostics& diagnostics);

}  // namespace warpline::job
