// The commands, and the parsing of options that they share.
#pragma once

#include <boost/program_options.hpp>

#include "runtime/run.hpp"

namespace warpline::cli {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

// Each returns the exit status, or throws.
int run_command(const Words& words);
int check_command(const Words& words);
int plugins_command(const Words& words);
int show_command(const Words& words);
int schema_command(const Words& words);
int new_plugin_command(const Words& words);
int submit_command(const Words& words);
int task_command(const Words& words);
int report_command(const Words& words);

struct Positional {
  const char* name;
  bool is_required = true;
  bool is_repeated = false;  // it takes all the words left, as Words
};

// Nothing if it has printed the help instead. Throws a UsageError.
std::optional<po::variables_map> parse(const Words& words, const std::string& usage,
                                       po::options_description options, const std::vector<Positional>& positionals);

po::options_description plugin_options();
std::vector<std::filesystem::path> plugin_path(const po::variables_map& values);

// The options of `run`. Reading them also sets how much is logged.
po::options_description run_options();
runtime::RunOptions read_run_options(const po::variables_map& values);

// To standard output. Throws if that fails.
void print(std::string_view words);

}  // namespace warpline::cli
