#include "io/output.hpp"

namespace warpline::io {

Output::Output(const std::filesystem::path& path, Format format, const Schema& schema,
               const Annotations& annotations)
    : path_(path), file_(path) {
  writer_ =
      naming_file([&] { return make_writer(format, file_.stream(), schema, annotations, compression_of(path)); });
}

Append Output::encode(int64_t rows, const Arrays& columns) {
  return [this, append = naming_file([&] { return writer_->encode(rows, columns); })] { naming_file(append); };
}

int64_t Output::finish() {
  return naming_file([&] {
    const std::string start = writer_->finish();

    if (!start.empty()) file_.overwrite_start(start);
    return file_.seal();
  });
}

}  // namespace warpline::io
