// Checks for a plugin's doctest tests. They run the real engine, on the CPU and on a GPU if there is one.
// warpline_add_plugin_test() in CMake says where the engine and the plugin are.
#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "warpline/names.hpp"
#include "warpline/parameter.hpp"

namespace warpline::test_kit {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// A scratch folder in which jobs run.
class Scratch {
 public:
  struct Outcome {
    int status;
    std::string out, err;
  };

  Scratch() : folder_((std::filesystem::temp_directory_path() / "warpline-kit-XXXXXX").string()) {
    if (mkdtemp(folder_.data()) == nullptr) throw Error("cannot make a scratch folder");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void write(const std::string& name, const std::string& contents) const { std::ofstream(path(name)) << contents; }

  Outcome run(const std::string& job, std::vector<std::string> words, const char* command = "run") const {
    write("job.yaml", job);
    words.insert(words.begin(),
                 {WARPLINE_PROGRAM, command, path("job.yaml"), "--quiet", "--plugin-path", WARPLINE_PLUGIN_FILE});
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path("out").c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, path("err").c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    pid_t process = 0;
    int status = posix_spawn(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0 || waitpid(process, &status, 0) < 0) throw Error("cannot run " WARPLINE_PROGRAM);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("out"), read("err")};
  }

  // The job's printed result on each device that it can use here, as device and text.
  Pairs results(const std::string& job) const {
    Pairs all;
    for (const std::string device : {"cpu", "gpu"}) {
      const Outcome outcome = run(job, {"--device", device});
      if (outcome.err.starts_with("--device gpu:") || outcome.err.find(" runs only on ") != std::string::npos) {
        MESSAGE("skipped on the ", device, ": ", std::string(trimmed(outcome.err)));
        continue;
      }
      REQUIRE_MESSAGE(outcome.status == 0, "on the ", device, ": ", outcome.err);
      all.emplace_back(device, outcome.out);
    }
    return all;
  }

 private:
  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string read(const std::string& name) const { return text(std::ifstream(path(name)).rdbuf()); }

  std::string folder_;
};

// Nothing if two CSV texts agree, but for the last digits of floats. Otherwise where they part.
inline std::string difference(std::string_view got, std::string_view wanted) {
  for (int line = 1; !got.empty() || !wanted.empty();) {
    const auto next = [](std::string_view& rest) {
      const size_t end = rest.find_first_of(",[]\"\n");
      const std::string token(rest.substr(0, end == 0 ? 1 : end));
      rest.remove_prefix(token.size());
      return token;
    };
    const std::string a = next(got), b = next(wanted);
    line += a == "\n" && b == "\n" ? 1 : 0;
    if (a == b) continue;
    char *a_end = nullptr, *b_end = nullptr;
    const double x = std::strtod(a.c_str(), &a_end), y = std::strtod(b.c_str(), &b_end);
    const bool are_floats = *a_end == 0 && *b_end == 0 && a.find_first_of(".e") != std::string::npos &&
                            b.find_first_of(".e") != std::string::npos;
    if (!are_floats || !(std::abs(x - y) <= 1e-6 * std::abs(y) + 1e-12))
      return text("line ", line, " has '", a, "', not '", b, "'");
  }
  return "";
}

// Runs one step on tables given as name and CSV, of which the first is its input, and compares its result.
inline void check_result(const std::string& step, const Pairs& tables, const std::string& wanted) {
  const Scratch scratch;
  std::string job = "inputs:\n";
  for (const auto& [name, csv] : tables) {
    scratch.write(name + ".csv", csv);
    job += text("  ", name, ": ", name, ".csv\n");
  }
  for (const auto& [device, got] : scratch.results(job + "steps:\n  - " + step + "\noutputs: {result: '-'}\n")) {
    CHECK_MESSAGE(difference(got, wanted).empty(), "on the ", device, ", ", difference(got, wanted));
  }
}

// A job that writes random input.arrow. Columns are name and type: numbers, bool, text, or lists of them.
inline std::string sample_job(const Pairs& columns, int64_t rows, double null_share) {
  std::string recipes = "null_draw: {uniform: [0.0, 1]}", entries;
  for (const auto& [name, type_name] : columns) {
    const Type type = Type::named(type_name).value_or(Kind::opaque);
    if (type.kind == Kind::opaque || type.is_time()) throw Error("check_plugin cannot make columns of ", type_name);
    const std::string quoted = detail::json_string(name),
                      value = type.kind == Kind::text ? "text(`" + name + "`)" : "`" + name + "`";
    recipes += text(", ", quoted, ": {uniform: [0, ", type.kind == Kind::boolean ? 1 : 100,
                    "], type: ", type.kind == Kind::text ? Type(Kind::int32) : type.element(),
                    type.is_list ? ", length: [0, 6]}" : "}");
    entries += text(entries.empty() ? "" : ", ", quoted, ": ",
                    detail::json_string(text("if(null_draw < ", null_share, ", null, ", value, ")")));
  }
  return text("steps:\n  - {plugin: generate, rows: ", rows, ", columns: {", recipes,
              "}}\n  - {plugin: map, compute: {", entries,
              "}}\n  - {plugin: select, drop: null_draw}\noutputs: {result: input.arrow}\n");
}

// Runs one step on empty, null and large inputs. The devices must agree, and if the step says that it can be
// split, batches must give what a plain run gives.
inline void check_plugin(const std::string& step, const Pairs& columns) {
  const Scratch scratch;
  const std::string job = "inputs: {t: input.arrow}\nsteps:\n  - " + step + "\noutputs: {result: '-'}\n";
  constexpr int64_t large = 200'000;
  for (const auto& [rows, null_share] :
       std::vector<std::pair<int64_t, double>>{{0, 0}, {100, 1}, {1000, 0.3}, {large, 0}}) {
    INFO(rows, " rows, of which a share of ", null_share, " is null");
    const Scratch::Outcome made = scratch.run(sample_job(columns, rows, null_share), {"--device", "cpu"});
    REQUIRE_MESSAGE(made.status == 0, made.err);
    const Pairs plain = scratch.results(job);
    for (const auto& [device, result] : plain) {
      CHECK_MESSAGE(difference(result, plain[0].second).empty(),
                    "the devices differ: ", difference(result, plain[0].second));
      if (rows < large || scratch.run(job, {}, "check").out.find("; streams") == std::string::npos) continue;
      const Scratch::Outcome batched = scratch.run(job, {"--device", device, "--memory-limit", "1MiB"});
      REQUIRE_MESSAGE(batched.status == 0, batched.err);
      CHECK_MESSAGE(difference(batched.out, result).empty(), "in batches on the ", device, ", ",
                    difference(batched.out, result));
    }
  }
}

}  // namespace warpline::test_kit
