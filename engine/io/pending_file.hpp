// Files that appear whole or not at all: written under another name beside the target, synced, then renamed.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "io/writer.hpp"

namespace warpline::io {

class PendingFile {
 public:
  // Creates missing directories, and removes what a killed run left. A target that is a stream, such as "-" for
  // standard output, /dev/stderr or a pipe, is appended to. Until then the data is in an unnamed temporary file.
  explicit PendingFile(const std::filesystem::path& target);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  Sink stream();
  void overwrite_start(std::string_view bytes) const;
  // Syncs, and returns the file's size.
  int64_t seal() const;
  // What is written so far, which outlives this object.
  Bytes map() const;

  // Gives every sealed file its name or, if that fails, none. No signal is acted on between them, or before
  // `on_renamed` has run. Other runs wait with the same directories until `on_published` has run too.
  static void publish(std::span<PendingFile* const> files, const std::function<void()>& on_renamed = {},
                      const std::function<void()>& on_published = {});
  // For a process about to die: removes all unpublished files, and keeps other threads from making more.
  static void abandon_all();

 private:
  void copy_to_stream() const;
  static void rename_all(const std::vector<const PendingFile*>& files);

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int stream_descriptor_ = -1;  // of a target that is a stream
};

void write_whole_file(const std::filesystem::path& target, std::string_view contents);

}  // namespace warpline::io
