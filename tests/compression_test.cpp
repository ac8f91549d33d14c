// gzip and Zstandard around text files.
#include "io/compression.hpp"

#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>

#include "support/files.hpp"

namespace warpline::testing {
namespace {

using namespace std::string_literals;

TEST_CASE("compressed text of many blocks reads back, also when it is too large to hold") {
  const Table table = workbench().run("{plugin: generate, rows: 300000, columns: {n: {sequence: 0}}}");
  const Folder folder;
  write_table(folder / "t.csv", table);
  for (const std::string name : {"t.csv.gz", "t.csv.zst"}) {
    write_table(folder / name, table);
    for (const int64_t most_held_bytes : {int64_t{100}, INT64_MAX}) {
      const io::Bytes packed = arrow::Buffer::FromString(folder.read(name));
      CHECK((io::decompressed(packed, io::compression_of(name), most_held_bytes)->ToString() ==
             folder.read("t.csv")));
    }
  }
}

TEST_CASE("a flipped bit in a compressed output never reads back as other data") {
  const Table table = workbench().run("{plugin: generate, rows: 200, columns: {n: {uniform: [0, 999999]}}}");
  const Folder directory;
  write_table(directory / "t.csv", table);
  for (const std::string name : {"t.csv.gz", "t.csv.zst"}) {
    write_table(directory / name, table);
    const std::string intact = directory.read(name);
    for (size_t i = 0; i < intact.size(); i += 7) {
      std::string damaged = intact, actual;
      damaged[i] = static_cast<char>(damaged[i] ^ 1 << i % 8);
      const std::string error = error_of([&] {
        actual =
            io::decompressed(arrow::Buffer::FromString(damaged), io::compression_of(name), INT64_MAX)->ToString();
      });
      CHECK((!error.empty() || actual == directory.read("t.csv")));
    }
  }
}

// As a program writes that is not told the size beforehand.
std::string as_stream(const std::string& plain, io::Compression compression) {
  const auto codec = io::check(arrow::util::Codec::Create(compression, 1));
  const auto packed = io::check(arrow::io::BufferOutputStream::Create());
  const auto out = io::check(arrow::io::CompressedOutputStream::Make(codec.get(), packed));
  io::check(out->Write(plain));
  io::check(out->Close());
  return io::check(packed->Finish())->ToString();
}

std::string as_block(const std::string& plain, io::Compression compression) {
  return io::compressed(arrow::Buffer::FromString(plain), compression)->ToString();
}

TEST_CASE("frames of any kind and size unpack in order, and a last one that is cut short is an error") {
  const std::string skippable = "\x50\x2A\x4D\x18\x03\0\0\0abc"s;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const io::Compression compression = seed % 4 == 0 ? io::Compression::GZIP : io::Compression::ZSTD;
    std::string plain, packed;
    for (int64_t frame = random.between(1, 12); frame > 0; --frame) {
      const int64_t bytes =
          seed == 1 && frame == 2 ? 17 << 20 : random.between(0, random.chance(0.5) ? 2 : 700'000);
      const std::string part(static_cast<size_t>(bytes), static_cast<char>('a' + frame));
      if (compression == io::Compression::ZSTD && random.chance(0.2)) packed += skippable;
      packed += random.chance(0.1) ? as_stream(part, compression) : as_block(part, compression);
      plain += part;
    }
    const auto unpack = [&](const std::string& bytes) {
      const int64_t most_held_bytes = random.between(0, 2 * std::ssize(plain));
      return io::decompressed(arrow::Buffer::FromString(bytes), compression, most_held_bytes)->ToString();
    };
    CHECK((unpack(packed) == plain));
    CHECK_FAILS(unpack(packed.substr(0, packed.size() - 1)), "Truncated");
  }
}

TEST_CASE("a frame that holds more or less than it states is an error") {
  for (const int change : {-1, 1}) {
    std::string frame = as_block("x\n1\n2\n", io::Compression::ZSTD);
    constexpr size_t size_field = 5;
    REQUIRE_EQ(frame[size_field], 6);
    frame[size_field] = static_cast<char>(6 + change);
    CHECK_FAILS(read_input(Folder().write("t.csv.zst", frame), "t.csv.zst"), "t.csv.zst");
  }
}

}  // namespace
}  // namespace warpline::testing
