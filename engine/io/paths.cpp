#include "io/paths.hpp"

#include <glob.h>

#include "base/words.hpp"
#include "io/format.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace fs = std::filesystem;

namespace {

bool is_before_in_natural_order(std::string_view a, std::string_view b) {
  const auto take_number = [](std::string_view& name) {
    std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
    name.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  };
  const bool is_before_by_bytes = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      if (const auto order = take_number(a) <=> take_number(b); order != 0) return order < 0;
      continue;
    }
    if (a[0] != b[0]) return a < b;
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return a.empty() && b.empty() ? is_before_by_bytes : a.empty();
}

// Skips markers such as _SUCCESS, hidden files, and Warpline's own reports and shards.
void list_data_files(const fs::path& directory, std::vector<std::string>& files) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('_') || name.starts_with('.') || name.ends_with(".report.json")) continue;
    if (!entry.is_directory()) {
      files.push_back(entry.path());
    } else if (!name.ends_with(".shards")) {
      list_data_files(entry.path(), files);
    }
  }
}

// Directories count only if no file matches.
std::vector<fs::path> select_files(const std::vector<std::string>& matches, const fs::path& pattern) {
  std::vector<std::string> files = matches;
  std::erase_if(files, [](const std::string& name) { return fs::is_directory(name); });
  if (files.empty()) {
    for (const std::string& directory : matches) list_data_files(directory, files);
  }
  if (files.empty()) throw Error("no file matches ", pattern.string());
  std::ranges::sort(files, is_before_in_natural_order);
  return {files.begin(), files.end()};
}

}  // namespace

std::vector<fs::path> expand_glob(const fs::path& base, const std::string& pattern) {
  const fs::path literal = base / pattern;
  if (fs::is_regular_file(literal)) return {literal};
  if (fs::is_directory(literal)) return select_files({literal}, literal / "*");
  if (fs::exists(literal)) throw Error(literal.string(), " is not a regular file");
  if (pattern.find_first_of("*?[") == std::string::npos) throw Error("there is no file ", literal.string());
  if (pattern.find("**") != std::string::npos) throw Error("a glob has no **; write a * for each level of folders");

  std::string escaped_base;
  for (const char c : base.string())
    escaped_base += std::string(c == '*' || c == '?' || c == '[' || c == '\\' ? "\\" : "") + c;
  glob_t found{};
  // A folder that cannot be listed must not just go missing from the result.
  const auto is_fatal = [](const char*, int error) { return error != ENOENT && error != ENOTDIR ? 1 : 0; };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only ~ expansion is not, and it is off
  const int status = glob((fs::path(escaped_base) / pattern).c_str(), GLOB_NOSORT, is_fatal, &found);
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (status == GLOB_ABORTED) throw Error("a folder under ", literal.string(), " cannot be read");
  return select_files(names, literal);
}

std::string get_wildcard_text(const fs::path& pattern, const fs::path& match) {
  std::string name = without_extensions(match).string();
  const std::string glob = without_extensions(pattern).string();
  // Removes each literal part of the pattern from the name, in order.
  for (size_t begin = 0, position = 0; begin < glob.size();) {
    const size_t end = std::min(glob.find_first_of("*?[", begin), glob.size());
    const std::string literal = glob.substr(begin, end - begin);
    position = end == glob.size() && begin > 0 ? name.rfind(literal) : name.find(literal, position);
    if (position == std::string::npos) break;
    name.erase(position, literal.size());
    begin = (glob[end] == '[' ? std::min(glob.find(']', end), glob.size()) : end) + 1;
  }
  std::erase_if(name, [](char c) { return std::ispunct(static_cast<uint8_t>(c)) != 0; });
  return name;
}

std::vector<std::string> distinguishing_labels(const std::vector<fs::path>& paths) {
  std::vector<std::vector<std::string>> parts;
  size_t fewest = SIZE_MAX, most = 0;
  for (const fs::path& path : paths) {
    const fs::path bare = without_extensions(fs::absolute(path).lexically_normal());
    fewest = std::min(fewest, parts.emplace_back(bare.begin(), bare.end()).size());
    most = std::max(most, parts.back().size());
  }
  const auto is_shared = [&](size_t at, bool from_end) {
    const auto part = [&](const std::vector<std::string>& of) -> const std::string& {
      return of[from_end ? of.size() - 1 - at : at];
    };
    return std::ranges::all_of(parts, [&](const auto& other) { return part(other) == part(parts[0]); });
  };
  size_t head = 0, tail = 0;
  while (head + 1 < fewest && is_shared(head, false)) ++head;
  while (head + tail + 1 < fewest && is_shared(tail, true)) ++tail;
  std::vector<bool> dropped(most);
  for (size_t at = head; fewest == most && head + tail + 1 < most && at < most; ++at)
    dropped[at] = is_shared(at, false);

  std::vector<std::string> labels;
  for (const auto& path : parts) {
    std::vector<std::string> kept;
    for (size_t at = head; at + tail < path.size(); ++at) {
      if (!dropped[at]) kept.push_back(path[at]);
    }
    labels.push_back(joined(kept, "/"));
  }
  return labels;
}

}  // namespace warpline::io
