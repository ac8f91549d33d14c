#include <fcntl.h>
#include <malloc.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <format>
#include <ranges>

#include "base/errors.hpp"
#include "base/signals.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "io/input_file.hpp"

namespace warpline::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  int (*run)(const Words&);
};

constexpr std::array commands = {
    Command{"run", "JOB", "Runs a job", run_command},
    Command{"check", "JOB", "Checks a job, and prints each step's columns and whether it streams", check_command},
    Command{"plugins", "[NAME]", "Lists the plugins, or explains one", plugins_command},
    Command{"show", "FILE", "Prints a data file's columns, types, row count and first rows", show_command},
    Command{"schema", "", "Prints the JSON Schema of job files", schema_command},
    Command{"new-plugin", "NAME DIR", "Writes a plugin project that builds and passes its own test",
            new_plugin_command},
    Command{"submit", "JOB", "Runs a job on Slurm: whole, in shards, or once for each value", submit_command},
    Command{"report", "FILE...", "Turns runs' reports into one HTML page", report_command},
    Command{"task", "ROLE", "Runs one task of a submitted job; batch scripts call it", task_command},
};

std::string usage() {
  std::string words = "usage: warpline COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands)
    words += std::format("  {:22} {}\n", text(command.name, " ", command.arguments), command.summary);
  return words + "\n`warpline COMMAND --help` lists a command's options.";
}

// The text of a log message, which may quote names from a file.
class EscapedMessage : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&, spdlog::memory_buf_t& out) override {
    out.append(escape_controls({message.payload.data(), message.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<EscapedMessage>(); }
};

// A log that goes to a file has times. On a terminal each line first wipes the progress bar.
void start_logging() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("warpline"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<EscapedMessage>('v').set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\x1B[K%l: %v"
                                                                                  : "%Y-%m-%dT%H:%M:%S.%e %l: %v");
  spdlog::set_formatter(std::move(formatter));
}

// Otherwise the next file to be opened would take a closed descriptor, and with it the log or the printed output.
// Standard output is opened for reading, so that printing still fails.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", descriptor == STDERR_FILENO ? O_WRONLY : O_RDONLY) < 0)
      throw system_error("cannot open /dev/null");
  }
}

// Batch after batch wants the same few megabytes, which glibc would hand back and fault in again each time.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe): there is one thread so far
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
}

// Warpline uses one stream, and setting up CUDA's default of eight work queues adds a tenth of a second to every
// run.
void ask_for_one_gpu_queue() {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread so far
}

int dispatch(const Words& words) {
  if (words.empty()) throw UsageError(usage());
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") return print(usage() + "\n"), 0;
  if (words[0] == "--version") return print("warpline " WARPLINE_VERSION "\n"), 0;
  const auto* command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end())
    throw UsageError("unknown command '", words[0], "'",
                     suggestion(words[0], std::views::transform(commands, &Command::name)));
  return command->run({words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace warpline::cli

int main(int argc, char** argv) {
  try {
    warpline::cli::reserve_standard_descriptors();
    warpline::cli::keep_freed_memory();
    warpline::cli::ask_for_one_gpu_queue();
    warpline::watch_signals(warpline::io::describe_changed_file);
    warpline::cli::start_logging();
    return warpline::cli::dispatch({argv + 1, argv + argc});
  } catch (const warpline::UsageError& error) {
    std::fprintf(stderr, "%s\n", warpline::escape_controls(error.what()).c_str());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", warpline::escape_controls(error.what()).c_str());
    return 1;
  }
}
