#include <fstream>
#include <regex>

#include "base/errors.hpp"
#include "cli/command.hpp"
#include "io/pending_file.hpp"

namespace warpline::cli {
namespace {

namespace fs = std::filesystem;

// The template is the clamp example under another name.
std::string renamed(const std::string& words, const std::string& name) {
  std::string type_name;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_')
      type_name += i == 0 || name[i - 1] == '_' ? static_cast<char>(std::toupper(name[i])) : name[i];
  }
  return std::regex_replace(std::regex_replace(words, std::regex("clamp"), name), std::regex("Clamp"), type_name);
}

}  // namespace

int new_plugin_command(const Words& words) {
  const auto values = parse(words, "new-plugin NAME DIR", po::options_description(), {{"name"}, {"folder"}});
  if (!values) return 0;
  const auto name = (*values)["name"].as<std::string>();
  const fs::path folder = (*values)["folder"].as<std::string>();
  if (name.size() > 64 || !std::regex_match(name, std::regex("[a-z][a-z0-9_]*"))) {
    throw UsageError("a plugin's name is lower-case letters, digits and _, starting with a letter");
  }
  if (plan::Catalog({}).plugins().contains(name)) throw UsageError("there is already a plugin named '", name, "'");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw UsageError(folder.string(), " exists and is not an empty folder");

  for (const fs::directory_entry& file :
       fs::directory_iterator(plan::install_prefix() / "share/warpline/plugin-template")) {
    io::write_whole_file(folder / renamed(file.path().filename(), name),
                         renamed(text(std::ifstream(file.path()).rdbuf()), name));
  }
  print(text("Wrote ", folder,
             ". In that folder:\n\n  cmake -S . -B build -DCMAKE_PREFIX_PATH=", plan::install_prefix(),
             "\n  cmake --build build\n  ctest --test-dir build\n  warpline run job.yaml\n"));
  return 0;
}

}  // namespace warpline::cli
