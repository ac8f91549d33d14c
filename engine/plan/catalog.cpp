#include "plan/catalog.hpp"

#include <dlfcn.h>

#include <ranges>
#include <set>

#include "base/errors.hpp"
#include "warpline/names.hpp"
#include "warpline/table.hpp"

namespace warpline::plan {
namespace fs = std::filesystem;

fs::path install_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::vector<fs::path> folders_from_environment() {
  std::vector<fs::path> folders;
  const char* listed = std::getenv("WARPLINE_PLUGIN_PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  std::istringstream entries(listed != nullptr ? listed : "");
  // An empty entry does not mean the working folder, as it would in PATH.
  for (std::string folder; std::getline(entries, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::string Plugin::json_schema() const {
  detail::TextSink sink;
  entry->describe(&sink);
  return sink.value;
}

Catalog::Catalog(const std::vector<fs::path>& folders) {
  load_folder(install_prefix() / "lib" / "warpline");
  for (const fs::path& folder : folders_from_environment()) load_folder(folder);
  for (const fs::path& folder : folders) load_folder(folder);
}

void Catalog::load_folder(const fs::path& folder) {
  if (fs::is_regular_file(folder)) return load(folder);
  std::error_code error;
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".so") files.insert(entry.path());
  }
  if (error) throw UsageError("cannot read the plugin folder ", folder.string(), ": ", error.message());
  for (const fs::path& file : files) load(file);
}

// A library is never closed: buffers and kernels that it made may outlive any step.
void Catalog::load(const fs::path& file) {
  void* library = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw UsageError(file.string(),
                     " is not a plugin that can be loaded: ", dlerror());  // NOLINT(concurrency-mt-unsafe)
  const auto entry_point = reinterpret_cast<wl_entry>(dlsym(library, WL_ENTRY_SYMBOL));
  const wl_plugin* entry = entry_point != nullptr ? entry_point() : nullptr;
  if (entry == nullptr) throw UsageError(file.string(), " is not a plugin: it has no " WL_ENTRY_SYMBOL " function");
  if (entry->abi_version != WL_ABI_VERSION || entry->size < offsetof(wl_plugin, destroy) + sizeof(entry->destroy)) {
    throw UsageError(file.string(), " is built for plugin ABI version ", entry->abi_version,
                     ", but this engine has version ", WL_ABI_VERSION, "; rebuild it against this engine's SDK");
  }
  const auto [place, is_new] = plugins_.emplace(entry->name, Plugin{entry, file});
  if (!is_new && place->second.entry != entry) {
    throw UsageError("two plugins are named '", entry->name, "': ", place->second.file.string(), " and ",
                     file.string());
  }
}

const Plugin& Catalog::find(const std::string& name) const {
  const auto found = plugins_.find(name);
  if (found == plugins_.end())
    throw Error("unknown plugin '", name, "'", suggestion(name, std::views::keys(plugins_)));
  return found->second;
}

}  // namespace warpline::plan
