#include "support/command.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <set>

namespace warpline::testing {
namespace fs = std::filesystem;

fs::path warpline_program() { return plan::install_prefix() / "bin" / "warpline"; }

fs::path source_folder() {
  const char* moved = std::getenv("WARPLINE_SOURCE_DIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return moved != nullptr ? moved : WARPLINE_SOURCE_DIR;
}

Folder::Folder() {
  std::string name = fs::temp_directory_path() / "warpline-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot make a scratch folder");
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

const Folder& Folder::write(const std::string& name, std::string_view contents) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return *this;
}

std::string Folder::read(const std::string& name) const {
  std::ostringstream contents;
  contents << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<std::string> Folder::names() const {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) names.insert(entry.path().filename());
  names.erase(".out");
  names.erase(".err");
  return {names.begin(), names.end()};
}

int Folder::start(const std::vector<std::string>& command, const std::function<void()>& prepare) const {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const int process = fork();
  if (process != 0) return process;
  if (chdir(path_.c_str()) != 0) _exit(126);
  dup2(open(".out", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
  dup2(open(".err", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
  if (prepare) prepare();
  execvp(words[0], words.data());
  _exit(127);
}

Outcome Folder::wait(int process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"), read(".err")};
}

Outcome Folder::warpline(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), warpline_program());
  return wait(start(arguments));
}

std::vector<std::string> Folder::run_command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {warpline_program(), "run", "job.yaml", "--device", on_gpu() ? "gpu" : "cpu"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Outcome Folder::run(const std::string& job, const std::vector<std::string>& arguments) const {
  return write("job.yaml", job).wait(start(run_command(arguments)));
}

Json Folder::columns(const std::string& name) const {
  Json columns = Json::object();
  std::istringstream lines(read(name));
  for (std::string line; std::getline(lines, line);) {
    const Json row = Json::parse(line);
    for (const auto& [column, value] : row.items()) columns[column].push_back(value);
  }
  return columns;
}

}  // namespace warpline::testing
