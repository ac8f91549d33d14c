#include "io/pending_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <format>
#include <mutex>
#include <random>
#include <set>

#include "base/errors.hpp"
#include "io/directory_lock.hpp"
#include "io/input_file.hpp"
#include "io/reader.hpp"

namespace warpline::io {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view temporary_suffix = ".warpline-tmp";

struct Registry {
  std::recursive_mutex mutex;
  std::set<fs::path> temporaries;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

void write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.begin(), bytes.size());
    if (written < 0 && errno != EINTR) throw system_error("cannot write");
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
}

// Has the disk write as the file grows, so that little is left for the final sync.
class EagerStream : public arrow::io::OutputStream {
 public:
  explicit EagerStream(int descriptor) : descriptor_(descriptor) {}

  arrow::Status Write(const void* data, int64_t size) override {
    try {
      write_fully(descriptor_, {static_cast<const char*>(data), static_cast<size_t>(size)});
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    size_ += size;
    constexpr int64_t flush_bytes = 16 << 20;
    if (size_ - flushed_ >= flush_bytes) {
      sync_file_range(descriptor_, flushed_, size_ - flushed_, SYNC_FILE_RANGE_WRITE);
      flushed_ = size_;
    }
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return closed_ = true, arrow::Status::OK(); }
  bool closed() const override { return closed_; }

 private:
  int descriptor_;
  int64_t size_ = 0;
  int64_t flushed_ = 0;
  bool closed_ = false;
};

// A live run holds a lock on its file, and locks it just after creating it empty.
void remove_if_orphaned(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (descriptor < 0) return;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
  close(descriptor);
}

void clear_orphans(const fs::path& folder, const std::string& prefix) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.ends_with(temporary_suffix)) remove_if_orphaned(entry.path());
  }
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;  // it may be writable but not readable
  fsync(descriptor);
  close(descriptor);
}

// Returns a new descriptor for a target that must be appended to, not replaced; or -1.
int open_stream(const fs::path& target) {
  const auto duplicate = [](int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); };
  if (target == "-") return duplicate(STDOUT_FILENO);
  struct stat status{};
  if (stat(target.c_str(), &status) != 0) return -1;
  const fs::path directory = target.parent_path();
  if (directory == "/dev/fd" || directory == "/proc/self/fd") return duplicate(std::stoi(target.filename()));
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open_file{};
    if (S_ISCHR(status.st_mode) && (fcntl(standard, F_GETFL) & O_ACCMODE) == O_RDONLY) continue;
    if (fstat(standard, &open_file) == 0 && open_file.st_dev == status.st_dev && open_file.st_ino == status.st_ino)
      return duplicate(standard);
  }
  return S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) ? open(target.c_str(), O_WRONLY | O_CLOEXEC) : -1;
}

std::string get_temporary_prefix(const fs::path& target) {
  return "." + target.filename().string().substr(0, 200) + ".";
}

// The previous contents of a target under a second name, until all targets are replaced.
class Backup {
 public:
  explicit Backup(const fs::path& target)
      : target_(target),
        path_(target.parent_path() / std::format("{}{:x}.warpline-old", get_temporary_prefix(target),
                                                 std::hash<std::string>()(target.filename()))) {
    unlink(path_.c_str());  // left by a kill
    std::error_code error;
    exists_ = link(target.c_str(), path_.c_str()) == 0 || (errno != ENOENT && fs::copy_file(target, path_, error));
    if (!error) return;
    unlink(path_.c_str());
    throw Error("cannot replace ", target.string(), ": ", error.message());
  }
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;
  ~Backup() { unlink(path_.c_str()); }

  void restore() const {
    if (exists_) {
      rename(path_.c_str(), target_.c_str());
    } else {
      unlink(target_.c_str());
    }
  }

 private:
  fs::path target_, path_;
  bool exists_ = false;
};

}  // namespace

PendingFile::PendingFile(const fs::path& target) : target_(target), stream_descriptor_(open_stream(target)) {
  const bool is_stream = target == "-" || stream_descriptor_ >= 0;
  std::error_code error;
  if (!is_stream) target_ = fs::weakly_canonical(fs::absolute(target), error);
  const fs::path folder = is_stream ? fs::temp_directory_path() : target_.parent_path();
  if (!error) fs::create_directories(folder, error);
  if (error) throw Error("cannot write ", target.string(), ": ", error.message());
  struct stat earlier{};
  const bool replaces = !is_stream && stat(target_.c_str(), &earlier) == 0;
  if (replaces && !S_ISREG(earlier.st_mode))
    throw Error("cannot write ", target.string(), ": it is not a regular file");

  const std::string prefix = get_temporary_prefix(target_);
  if (!is_stream) clear_orphans(folder, prefix);
  const std::lock_guard lock(registry().mutex);
  // Another run may take a new file for an orphan in the instant before it is locked.
  for (struct stat status{}; status.st_nlink == 0; fstat(descriptor_, &status)) {
    if (descriptor_ >= 0) close(descriptor_);
    temporary_ = folder / std::format("{}{:08x}{}", prefix, std::random_device()(), temporary_suffix);
    const mode_t mode = is_stream ? 0600 : replaces ? (earlier.st_mode & 0777) | 0600 : 0666;
    descriptor_ = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ < 0) throw system_error("cannot write ", target.string());
    flock(descriptor_, LOCK_EX);
  }
  if (replaces) fchmod(descriptor_, earlier.st_mode & 0777);
  if (is_stream) unlink(temporary_.c_str());
  registry().temporaries.insert(temporary_);
}

PendingFile::~PendingFile() {
  const std::lock_guard lock(registry().mutex);
  if (registry().temporaries.erase(temporary_) > 0) unlink(temporary_.c_str());
  close(descriptor_);
  if (stream_descriptor_ >= 0) close(stream_descriptor_);
}

Sink PendingFile::stream() { return std::make_shared<EagerStream>(descriptor_); }

void PendingFile::overwrite_start(std::string_view bytes) const {
  if (pwrite(descriptor_, bytes.begin(), bytes.size(), 0) != std::ssize(bytes)) throw system_error("cannot write");
}

int64_t PendingFile::seal() const {
  // Closing a copy reports what a network file system has kept back, while the lock stays.
  if (stream_descriptor_ < 0 && (fsync(descriptor_) != 0 || close(dup(descriptor_)) != 0))
    throw system_error("cannot sync");
  return lseek(descriptor_, 0, SEEK_END);
}

Bytes PendingFile::map() const { return map_file(text("/proc/self/fd/", descriptor_)); }

void PendingFile::copy_to_stream() const {
  std::string block(size_t{1} << 20, '\0');
  for (ssize_t at = 0, count = 0; (count = pread(descriptor_, block.data(), block.size(), at)) != 0; at += count) {
    if (count < 0) throw system_error("cannot read back the output");
    try {
      write_fully(stream_descriptor_, {block.data(), static_cast<size_t>(count)});
    } catch (const Error& error) {
      throw Error(target_ == "-" ? "standard output" : target_.string(), ": ", error.what());
    }
  }
}

void PendingFile::rename_all(const std::vector<const PendingFile*>& files) {
  std::deque<Backup> backups;
  for (size_t i = 0; i + 1 < files.size(); ++i) backups.emplace_back(files[i]->target_);
  for (size_t i = 0; i < files.size(); ++i) {
    if (rename(files[i]->temporary_.c_str(), files[i]->target_.c_str()) != 0) {
      const int reason = errno;
      for (size_t renamed = 0; renamed < i; ++renamed) backups[renamed].restore();
      errno = reason;
      throw system_error("cannot write ", files[i]->target_.string());
    }
    registry().temporaries.erase(files[i]->temporary_);
  }
}

void PendingFile::publish(std::span<PendingFile* const> files, const std::function<void()>& on_renamed,
                          const std::function<void()>& on_published) {
  std::vector<const PendingFile*> regular_files;
  std::set<fs::path> directories;
  for (const PendingFile* file : files) {
    // Streams go first, since a closed pipe must leave the files as they were.
    if (file->stream_descriptor_ >= 0) {
      file->copy_to_stream();
      continue;
    }
    regular_files.push_back(file);
    directories.insert(file->target_.parent_path());
  }
  // One rename is atomic by itself.
  const bool needs_lock = regular_files.size() > 1 || on_published;
  const DirectoryLock directory_lock(needs_lock ? std::vector(directories.begin(), directories.end())
                                                : std::vector<fs::path>());
  {
    const std::lock_guard lock(registry().mutex);
    rename_all(regular_files);
    for (const fs::path& directory : directories) sync_folder(directory);
    if (on_renamed) on_renamed();
  }
  if (on_published) on_published();
}

void PendingFile::abandon_all() {
  registry().mutex.lock();  // for good
  for (const fs::path& path : registry().temporaries) unlink(path.c_str());
}

void write_whole_file(const fs::path& target, std::string_view contents) {
  PendingFile file(target);
  try {
    check(file.stream()->Write(contents));
    file.seal();
  } catch (const Error& error) {
    throw Error(target.string(), ": ", error.what());
  }
  PendingFile::publish(std::array{&file});
}

}  // namespace warpline::io
