// Opens input files so that a run never reads two versions of one.
#pragma once

#include <filesystem>

#include "io/arrow.hpp"

namespace warpline::io {

// Identifies a file's contents.
struct FileVersion {
  uint64_t device = 0, inode = 0;
  int64_t size = 0, modified_ns = 0;

  bool operator==(const FileVersion&) const = default;
};

FileVersion get_file_version(int descriptor);
// Throws if the open file is not `expected`.
void require_file_version(int descriptor, const FileVersion& expected);

// The file's bytes, mapped into memory. A mapping keeps the old contents of a file that is replaced by a rename.
Bytes map_file(const std::filesystem::path& path);

// Returns an error message if a file that is still mapped has been written in place since map_file(); or nothing.
// Such a change also explains a crash: reading beyond the end of a truncated file raises SIGBUS.
std::string describe_changed_file();
// Throws that message.
void require_mapped_files_unchanged();

}  // namespace warpline::io
