// Runs the warpline program as a user would, in a scratch folder.
#pragma once

#include <filesystem>

#include "support/values.hpp"

namespace warpline::testing {

struct Outcome {
  int status = -1;  // 128+N if it died of signal N without handling it, too
  std::string out, err;

  bool says(std::string_view words) const { return err.find(words) != std::string::npos; }
};

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  const Folder& write(const std::string& name, std::string_view contents) const;
  std::string read(const std::string& name) const;
  // The names in it, in order, but for the captured output.
  std::vector<std::string> names() const;

  // Starts a program in this folder. `prepare` runs in the child.
  int start(const std::vector<std::string>& command, const std::function<void()>& prepare = {}) const;
  Outcome wait(int process) const;

  Outcome warpline(std::vector<std::string> arguments) const;
  // Writes job.yaml and runs it on the tests' device.
  Outcome run(const std::string& job, const std::vector<std::string>& arguments = {}) const;
  std::vector<std::string> run_command(const std::vector<std::string>& arguments = {}) const;

  // A JSON Lines file, as {column: values}.
  Json columns(const std::string& name) const;
  Json json(const std::string& name) const { return Json::parse(read(name)); }

 private:
  std::filesystem::path path_;
};

std::filesystem::path warpline_program();
// The checkout, or WARPLINE_SOURCE_DIR if the tests have been moved.
std::filesystem::path source_folder();

}  // namespace warpline::testing

#define REQUIRE_RUNS(outcome)                                \
  do {                                                       \
    const ::warpline::testing::Outcome& checked = (outcome); \
    REQUIRE_MESSAGE(checked.status == 0, checked.err);       \
  } while (false)
#define CHECK_REFUSED(outcome, wanted_status, words)                                                              \
  do {                                                                                                            \
    const ::warpline::testing::Outcome& checked = (outcome);                                                      \
    CHECK_MESSAGE((checked.status == (wanted_status) && checked.says(words)), checked.status, ": ", checked.err); \
  } while (false)
