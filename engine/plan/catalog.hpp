// The plugins that a job may use. Built-in ones come through the same loader as any other.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "warpline/abi.h"

namespace warpline::plan {

struct Plugin {
  const wl_plugin* entry;
  std::filesystem::path file;

  std::string json_schema() const;
};

class Catalog {
 public:
  // Loads the install folder, then WARPLINE_PLUGIN_PATH, then `folders`. Throws a UsageError that names the file.
  explicit Catalog(const std::vector<std::filesystem::path>& folders);

  const std::map<std::string, Plugin>& plugins() const { return plugins_; }
  // Throws an Error that suggests the nearest name.
  const Plugin& find(const std::string& name) const;

 private:
  void load_folder(const std::filesystem::path& folder);
  void load(const std::filesystem::path& file);

  std::map<std::string, Plugin> plugins_;
};

// The folder above the running program's: PREFIX, for PREFIX/bin/warpline.
std::filesystem::path install_prefix();
// Those in WARPLINE_PLUGIN_PATH.
std::vector<std::filesystem::path> folders_from_environment();

}  // namespace warpline::plan
