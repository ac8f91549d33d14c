// Globs, and labels that tell their files apart.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpline::io {

// The files that `pattern`, a file, directory or glob, names from `base`. They are in name order, with runs of
// digits compared as numbers. Throws if there are none.
std::vector<std::filesystem::path> expand_glob(const std::filesystem::path& base, const std::string& pattern);

// The letters and digits of `match` that the wildcards of `pattern` stand for, without extensions.
std::string get_wildcard_text(const std::filesystem::path& pattern, const std::filesystem::path& match);

// The parts of each path that differ from the others', without extensions. A lone file gives its stem.
std::vector<std::string> distinguishing_labels(const std::vector<std::filesystem::path>& paths);

}  // namespace warpline::io
