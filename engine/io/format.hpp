// File formats by name and by extension.
#pragma once

#include "io/reader.hpp"
#include "io/writer.hpp"

namespace warpline::io {

enum class Format : uint8_t { parquet, arrow, arrow_stream, csv, tsv, jsonl, npy };

// Both throw, listing the choices. An extension may be followed by .gz or .zst.
Format format_named(const std::string& name);
Format format_of(const std::filesystem::path& path);

bool is_text_format(Format format);
// The path without its format and compression extensions.
std::filesystem::path without_extensions(std::filesystem::path path);

ReaderPtr open_file(const std::filesystem::path& path, Format format, const TextOptions& options);

// Throws if the format cannot hold these columns.
void require_writable(Format format, const Schema& schema);
WriterPtr make_writer(Format format, const Sink& sink, const Schema& schema, const Annotations& annotations,
                      Compression compression);

}  // namespace warpline::io
