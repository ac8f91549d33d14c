// Runs another program without a shell, so that its arguments stay words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpline::cluster {

struct Finished {
  bool succeeded = false;
  std::string out, err;
};

// Finds the program on the PATH. It sees no variable that starts with `hidden_prefix`. Throws if it cannot start.
Finished run_program(const std::vector<std::string>& command, std::string_view input = {},
                     std::string_view hidden_prefix = {});

}  // namespace warpline::cluster
