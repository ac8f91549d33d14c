#include "io/format.hpp"

#include <map>
#include <ranges>

#include "io/compression.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

const std::map<std::string, Format>& formats() {
  static const std::map<std::string, Format> by_name = {{"parquet", Format::parquet},
                                                        {"pq", Format::parquet},
                                                        {"arrow", Format::arrow},
                                                        {"feather", Format::arrow},
                                                        {"ipc", Format::arrow},
                                                        {"arrow_file", Format::arrow},
                                                        {"arrows", Format::arrow_stream},
                                                        {"stream", Format::arrow_stream},
                                                        {"csv", Format::csv},
                                                        {"txt", Format::csv},
                                                        {"tsv", Format::tsv},
                                                        {"jsonl", Format::jsonl},
                                                        {"ndjson", Format::jsonl},
                                                        {"npy", Format::npy}};
  return by_name;
}

bool is_compressed(const std::filesystem::path& path) {
  return compression_of(path) != arrow::Compression::UNCOMPRESSED;
}

}  // namespace

Format format_named(const std::string& name) {
  const auto found = formats().find(lowered(name));
  if (found == formats().end())
    throw Error("unknown format '", name, "'", suggestion(name, std::views::keys(formats())));
  return found->second;
}

Format format_of(const std::filesystem::path& path) {
  const std::string extension = (is_compressed(path) ? path.stem() : path).extension().string();
  if (extension.empty()) throw Error("its name has no extension to tell the format by");
  const Format format = format_named(extension.substr(1));
  if (is_compressed(path) && !is_text_format(format)) throw Error("only text formats take .gz or .zst");
  return format;
}

bool is_text_format(Format format) {
  return format == Format::csv || format == Format::tsv || format == Format::jsonl;
}

std::filesystem::path without_extensions(std::filesystem::path path) {
  if (is_compressed(path)) path.replace_extension();
  return path.replace_extension();
}

ReaderPtr open_file(const std::filesystem::path& path, Format format, const TextOptions& options) {
  switch (format) {
    case Format::parquet: return open_parquet(path);
    case Format::csv: return open_csv(path, options, ',');
    case Format::tsv: return open_csv(path, options, '\t');
    case Format::jsonl: return open_jsonl(path, options);
    case Format::npy: return open_npy(path);
    default: return open_ipc(path);
  }
}

void require_writable(Format format, const Schema& schema) {
  for (const Field& field : schema) {
    if (format != Format::npy || (!field.type.is_list && field.type.kind != Kind::opaque)) continue;
    throw Error("'", field.name, "' is ", field.type,
                ", which .npy cannot hold; drop or unnest it, or write Parquet");
  }
}

WriterPtr make_writer(Format format, const Sink& sink, const Schema& schema, const Annotations& annotations,
                      Compression compression) {
  switch (format) {
    case Format::parquet: return write_parquet(sink, schema, annotations);
    case Format::csv: return write_csv(sink, schema, ',', compression);
    case Format::tsv: return write_csv(sink, schema, '\t', compression);
    case Format::jsonl: return write_jsonl(sink, schema, compression);
    case Format::npy: return write_npy(sink, schema);
    default: return write_ipc(sink, schema, annotations, format == Format::arrow_stream);
  }
}

}  // namespace warpline::io
