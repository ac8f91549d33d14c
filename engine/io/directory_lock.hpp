// Keeps two runs from publishing into the same directories at once.
#pragma once

#include <filesystem>
#include <vector>

namespace warpline::io {

// Holds flock() on a lock file in each directory, since NFS cannot lock a directory itself. A directory that cannot
// be written, or whose file system has no locks, stays unlocked.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::vector<std::filesystem::path>& directories);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  std::vector<std::pair<std::filesystem::path, int>> lock_files_;  // with their descriptors
};

}  // namespace warpline::io
