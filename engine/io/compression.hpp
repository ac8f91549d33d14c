// gzip and Zstandard around text files.
#pragma once

#include <arrow/util/compression.h>

#include <filesystem>

#include "io/arrow.hpp"

namespace warpline::io {

using Compression = arrow::Compression::type;

// By the extension .gz or .zst.
Compression compression_of(const std::filesystem::path& path);

// One gzip member or Zstandard frame. A file may hold any number, end to end.
Bytes compressed(const Bytes& plain, Compression compression);

// The limit is that of a Spool.
Bytes decompressed(const Bytes& packed, Compression compression, int64_t most_held_bytes);

}  // namespace warpline::io
