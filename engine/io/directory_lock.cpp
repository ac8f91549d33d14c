#include "io/directory_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

namespace warpline::io {
namespace {

// Returns the descriptor, or -1.
int lock_file(const std::filesystem::path& path) {
  while (true) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) return -1;
    struct stat locked{}, named{};
    if (flock(descriptor, LOCK_EX) != 0) return descriptor;
    // The previous owner unlinks the file before it unlocks it.
    if (fstat(descriptor, &locked) == 0 && stat(path.c_str(), &named) == 0 && locked.st_ino == named.st_ino)
      return descriptor;
    close(descriptor);
  }
}

}  // namespace

DirectoryLock::DirectoryLock(const std::vector<std::filesystem::path>& directories) {
  // One order for all runs prevents deadlock.
  std::map<std::pair<ino_t, dev_t>, std::filesystem::path> ordered;
  for (const std::filesystem::path& directory : directories) {
    struct stat status{};
    if (stat(directory.c_str(), &status) == 0) ordered.emplace(std::pair(status.st_ino, status.st_dev), directory);
  }
  for (const auto& [identity, directory] : ordered) {
    const std::filesystem::path path = directory / ".warpline-lock";
    if (const int descriptor = lock_file(path); descriptor >= 0) lock_files_.emplace_back(path, descriptor);
  }
}

DirectoryLock::~DirectoryLock() {
  for (const auto& [path, descriptor] : lock_files_) {
    unlink(path.c_str());
    close(descriptor);
  }
}

}  // namespace warpline::io
