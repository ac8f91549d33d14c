#include <unistd.h>

#include "cli/command.hpp"

namespace warpline::cli {

int run_command(const Words& words) {
  const auto values = parse(words, "run JOB [OPTIONS]", run_options(), {{"job"}});
  if (!values) return 0;
  runtime::RunOptions options = read_run_options(*values);
#ifndef __SANITIZE_ADDRESS__  // whose leak check runs at exit
  options.leave_early = [] {
    std::fflush(nullptr);
    _exit(0);
  };
#endif
  runtime::run(options);
  return 0;
}

}  // namespace warpline::cli
