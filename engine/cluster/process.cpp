#include "cluster/process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/errors.hpp"

namespace warpline::cluster {
namespace {

// Unlike a pipe, it never fills, so neither process waits for the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("warpline", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw system_error("cannot make a file in memory");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void write(std::string_view bytes) const {
    if (!bytes.empty() && pwrite(descriptor_, bytes.begin(), bytes.size(), 0) != std::ssize(bytes))
      throw system_error("cannot write a file in memory");
  }

  std::string read() const {
    std::string bytes(static_cast<size_t>(lseek(descriptor_, 0, SEEK_END)), '\0');
    if (pread(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
      throw system_error("cannot read a file in memory");
    return bytes;
  }

 private:
  int descriptor_;
};

}  // namespace

Finished run_program(const std::vector<std::string>& command, std::string_view input,
                     std::string_view hidden_prefix) {
  std::vector<char*> words, variables;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (hidden_prefix.empty() || !std::string_view(*variable).starts_with(hidden_prefix))
      variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  const std::array<MemoryFile, 3> streams;
  streams[STDIN_FILENO].write(input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, streams.at(stream).descriptor(), stream);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) throw UsageError(command[0], " is not on the PATH");
  if (failure != 0) throw Error("cannot start ", command[0], ": ", std::generic_category().message(failure));

  int status = 0;
  if (waitpid(child, &status, 0) != child) throw system_error("cannot wait for ", command[0]);
  return {status == 0, streams[STDOUT_FILENO].read(), streams[STDERR_FILENO].read()};
}

}  // namespace warpline::cluster
