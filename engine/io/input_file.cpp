#include "io/input_file.hpp"

#include <arrow/io/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/errors.hpp"

namespace warpline::io {
namespace {

constexpr const char* changed_message = "the file changed while it was being read";

FileVersion to_version(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size,
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

class MappedFile : public arrow::Buffer {
 public:
  MappedFile(void* address, std::filesystem::path path, const FileVersion& version)
      : Buffer(static_cast<const uint8_t*>(address), version.size), path_(std::move(path)), version_(version) {
    const std::lock_guard lock(mutex);
    instances.insert(this);
  }
  ~MappedFile() override {
    munmap(const_cast<uint8_t*>(data()), static_cast<size_t>(size()));
    const std::lock_guard lock(mutex);
    instances.erase(this);
  }

  bool has_changed() const {
    struct stat status{};
    if (stat(path_.c_str(), &status) != 0) return false;
    const FileVersion current = to_version(status);
    return current.device == version_.device && current.inode == version_.inode && current != version_;
  }

  const std::filesystem::path& get_path() const { return path_; }

  static inline std::mutex mutex;
  static inline std::set<const MappedFile*> instances;

 private:
  std::filesystem::path path_;
  FileVersion version_;
};

}  // namespace

FileVersion get_file_version(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw system_error("cannot read the file's status");
  return to_version(status);
}

void require_file_version(int descriptor, const FileVersion& expected) {
  if (get_file_version(descriptor) != expected) throw Error(changed_message);
}

Bytes map_file(const std::filesystem::path& path) {
  const auto file = check(arrow::io::ReadableFile::Open(path));
  const FileVersion version = get_file_version(file->file_descriptor());
  // A small file is read, since a process may hold only so many mappings.
  constexpr int64_t min_mapped_bytes = 1 << 20;
  if (version.size < min_mapped_bytes) {
    Bytes bytes = check(file->Read(version.size));
    require_file_version(file->file_descriptor(), version);
    return bytes;
  }
  void* address =
      mmap(nullptr, static_cast<size_t>(version.size), PROT_READ, MAP_SHARED, file->file_descriptor(), 0);
  if (address == MAP_FAILED) throw system_error("cannot map the file");
  return std::make_shared<MappedFile>(address, path, version);
}

std::string describe_changed_file() {
  const std::lock_guard lock(MappedFile::mutex);
  const auto changed = std::ranges::find_if(MappedFile::instances, &MappedFile::has_changed);
  return changed != MappedFile::instances.end() ? text((*changed)->get_path().string(), ": ", changed_message) : "";
}

void require_mapped_files_unchanged() {
  if (const std::string message = describe_changed_file(); !message.empty()) throw Error(message);
}

}  // namespace warpline::io
