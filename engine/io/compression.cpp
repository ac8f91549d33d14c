#include "io/compression.hpp"

#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <zstd.h>

#include "base/parallel.hpp"
#include "io/spool.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

constexpr int64_t block_bytes = 1 << 20;

// More would wait on the one thread that appends them.
constexpr size_t blocks_in_flight = 8;

Commit appending(Spool& spool, Bytes block) {
  return [&spool, block = std::move(block)] { spool.append(std::string_view(*block)); };
}

struct Frames {
  std::string_view packed;
  int64_t plain_bytes = 0;
};

// About a block of the first Zstandard frames, as far as they are whole and state a small size.
Frames leading_small_frames(std::string_view rest) {
  constexpr uint64_t most_frame_bytes = 16 << 20;
  size_t end = 0;
  int64_t plain_bytes = 0;
  while (end < rest.size() && plain_bytes < block_bytes) {
    const uint64_t stated = ZSTD_getFrameContentSize(&rest[end], rest.size() - end);
    if (stated > most_frame_bytes) break;  // as are the codes for no size and for an error
    const size_t packed_bytes = ZSTD_findFrameCompressedSize(&rest[end], rest.size() - end);
    if (ZSTD_isError(packed_bytes) != 0) break;
    end += packed_bytes;
    plain_bytes += static_cast<int64_t>(stated);
  }
  return {rest.substr(0, end), plain_bytes};
}

constexpr int compression_level = 3;  // Arrow's default for gzip is the slowest

// Arrow's codec writes no checksum, without which a flipped bit may decompress to other data.
Bytes compress_zstd(const arrow::Buffer& plain) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const Bytes frame = check(arrow::AllocateBuffer(static_cast<int64_t>(ZSTD_compressBound(plain.size()))));
  const size_t size =
      ZSTD_compress2(context.get(), frame->mutable_data(), frame->size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: ", ZSTD_getErrorName(size));
  return arrow::SliceBuffer(frame, 0, static_cast<int64_t>(size));
}

Bytes unpacked(const Frames& frames) {
  Bytes plain = check(arrow::AllocateBuffer(frames.plain_bytes));
  const auto codec = check(arrow::util::Codec::Create(Compression::ZSTD));
  check(codec->Decompress(std::ssize(frames.packed), reinterpret_cast<const uint8_t*>(frames.packed.data()),
                          plain->size(), plain->mutable_data()));
  return plain;
}

// Returns what is left from the first frame that is not small.
std::string_view unpack_small_frames(std::string_view rest, Spool& spool) {
  for_each_dealt(blocks_in_flight, [&]() -> Prepare {
    const Frames frames = leading_small_frames(rest);
    if (frames.packed.empty()) return {};
    rest.remove_prefix(frames.packed.size());
    return [&spool, frames] { return appending(spool, unpacked(frames)); };
  });
  return rest;
}

// One thread unpacks, and leaves it to another to touch the spool's new pages.
void unpack_stream(std::string_view packed, Compression compression, Spool& spool) {
  const auto codec = check(arrow::util::Codec::Create(compression));
  const auto in = check(arrow::io::CompressedInputStream::Make(
      codec.get(), std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(packed))));
  for_each_dealt(blocks_in_flight, [&]() -> Prepare {
    const Bytes block = check(in->Read(block_bytes));
    if (block->size() == 0) return {};
    return [&spool, block] { return appending(spool, block); };
  });
}

}  // namespace

Compression compression_of(const std::filesystem::path& path) {
  const std::string extension = lowered(path.extension().string());
  return extension == ".gz"    ? Compression::GZIP
         : extension == ".zst" ? Compression::ZSTD
                               : Compression::UNCOMPRESSED;
}

Bytes compressed(const Bytes& plain, Compression compression) {
  if (compression == Compression::UNCOMPRESSED) return plain;
  if (compression == Compression::ZSTD) return compress_zstd(*plain);
  const auto codec = check(arrow::util::Codec::Create(compression, compression_level));
  const Bytes packed = check(arrow::AllocateBuffer(codec->MaxCompressedLen(plain->size(), plain->data())));
  return arrow::SliceBuffer(
      packed, 0, check(codec->Compress(plain->size(), plain->data(), packed->size(), packed->mutable_data())));
}

Bytes decompressed(const Bytes& packed, Compression compression, int64_t most_held_bytes) {
  if (compression == Compression::UNCOMPRESSED) return packed;
  constexpr int64_t usual_ratio = 4;
  Spool spool(packed->size() * usual_ratio, most_held_bytes);
  std::string_view rest(*packed);
  if (compression == Compression::ZSTD) rest = unpack_small_frames(rest, spool);
  if (!rest.empty()) unpack_stream(rest, compression, spool);
  return spool.finish();
}

}  // namespace warpline::io
