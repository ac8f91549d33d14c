#include "io/dataset.hpp"

#include <map>

#include "io/arrow_types.hpp"
#include "io/convert.hpp"
#include "warpline/names.hpp"

namespace warpline::io {

Dataset::Dataset(std::vector<DataFile> files, std::string date_format)
    : files_(std::move(files)), date_format_(std::move(date_format)) {
  for (size_t file = 0; file < files_.size(); ++file) {
    const std::vector<int64_t>& piece_rows = files_[file].reader->piece_rows;
    for (size_t piece = 0; piece < piece_rows.size(); ++piece) {
      if (piece_rows[piece] > 0) pieces_.push_back({file, piece, piece_rows[piece]});
    }
  }
  match_columns();
  for (Column& column : columns_) {
    merge_types(column);
    merge_date_orders(column);
    date_format_candidates_ += column.formatted_type ? 1 : 0;
  }
}

int64_t rows_of(Pieces pieces) {
  int64_t total = 0;
  for (const Dataset::Piece& piece : pieces) total += piece.rows;
  return total;
}

int64_t Dataset::rows() const { return rows_of(pieces_); }

bool Dataset::is_columnar() const {
  return std::ranges::none_of(files_, [](const DataFile& file) { return file.reader->is_text; });
}

int64_t Dataset::bytes(const Piece& piece, const std::vector<size_t>& columns) const {
  int64_t total = 0;
  for (const size_t index : columns) {
    const Column& column = columns_[index];
    const int source = column.in_file.empty() ? absent : column.in_file[piece.file];
    total += (column.type.is_list ? 4 : column.type.width()) * piece.rows;
    if (source == absent) continue;
    const DataFile& file = files_[piece.file];
    try {
      if (column.type.is_list) total += column.type.width() * file.reader->list_elements(piece.index, source);
      if (column.type.is_coded()) total += file.reader->coded_bytes(piece.index, source);
    } catch (const std::exception& error) {
      throw Error(file.path.string(), ": ", error.what());
    }
  }
  return total;
}

ArrayPtr Dataset::finish(const Piece& piece, const Column& column, const ArrayPtr& raw, int64_t first_row) const {
  const DataFile& file = files_[piece.file];
  const int source = column.in_file[piece.file];
  Spelling spelling;
  if (source != absent) spelling = file.reader->columns[source].spelling;
  if (!file.reader->is_text) spelling.date_format = date_format_;
  if (column.date_order != DateOrder::unknown) spelling.date_order = column.date_order;
  try {
    // Without other strings in any file, NA and the like are null.
    if (column.is_blank && !column.is_declared && column.type == Kind::text)
      return convert(std::make_shared<arrow::NullArray>(raw->length()), {column.type});
    return convert(raw, {column.type, spelling, column.is_declared});
  } catch (const BadValue& bad) {
    throw Error(file.reader->locate(piece.index, first_row + bad.row, source), ", column '", column.name,
                "': ", bad.what());
  } catch (const Error& error) {
    throw Error("column '", column.name, "': ", error.what());
  }
}

Arrays Dataset::peek(const Piece& piece, const std::vector<size_t>& columns, int64_t most_rows) const {
  struct Enough {};
  Arrays first;
  try {
    read(piece, columns, most_rows, [&](int64_t, const Arrays& arrays) {
      first = arrays;
      throw Enough{};  // NOLINT(hicpp-exception-baseclass): no reader takes it for a fault of its file
    });
  } catch (const Enough&) {
    return first;
  }
  return first;
}

void Dataset::read_ahead(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows) {
  std::vector<Arrays> chunks(columns.size());
  try {
    read(piece, columns, batch_rows, [&](int64_t, const Arrays& arrays) {
      for (size_t i = 0; i < arrays.size(); ++i) chunks[i].push_back(arrays[i]);
    });
  } catch (const Error&) {
    return;
  }
  const std::lock_guard lock(decoded_->mutex);
  for (size_t i = 0; i < columns.size(); ++i)
    decoded_->chunks[{piece.file, piece.index, columns[i]}] = std::move(chunks[i]);
}

bool Dataset::hand_out_decoded(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows,
                               const Consume& consume) const {
  std::vector<Arrays> chunks;
  for (const size_t column : columns) {
    const std::lock_guard lock(decoded_->mutex);
    auto found = decoded_->chunks.extract({piece.file, piece.index, column});
    if (!found || found.mapped()[0]->length() > batch_rows) return false;
    chunks.push_back(std::move(found.mapped()));
  }
  for (size_t chunk = 0; !chunks.empty() && chunk < chunks[0].size(); ++chunk) {
    Arrays arrays;
    for (Arrays& column : chunks) arrays.push_back(std::move(column[chunk]));
    consume(arrays[0]->length(), arrays);
  }
  return !chunks.empty();
}

void Dataset::read(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows,
                   const Consume& consume) const {
  if (hand_out_decoded(piece, columns, batch_rows, consume)) return;
  std::vector<int> wanted;
  for (const size_t index : columns) {
    if (!columns_[index].in_file.empty() && columns_[index].in_file[piece.file] != absent)
      wanted.push_back(columns_[index].in_file[piece.file]);
  }
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());

  int64_t done = 0;
  bool consuming = false;  // errors from there are not the file's
  const Consume deliver = [&](int64_t rows, const Arrays& raw) {
    if (done + rows > piece.rows) throw Error("it holds more rows than it claims");
    Arrays arrays;
    for (const size_t index : columns) {
      const Column& column = columns_[index];
      if (column.in_file.empty()) {
        arrays.push_back(repeat_string(labels_[piece.file], rows));
        continue;
      }
      const int source = column.in_file[piece.file];
      const ArrayPtr array = source == absent ? std::make_shared<arrow::NullArray>(rows)
                                              : raw.at(std::ranges::lower_bound(wanted, source) - wanted.begin());
      if (array->length() != rows) throw Error("its columns differ in length");
      arrays.push_back(finish(piece, column, array, done));
    }
    consuming = true;
    consume(rows, arrays);
    consuming = false;
    done += rows;
  };
  try {
    wanted.empty() ? consume_in_slices(piece.rows, {}, batch_rows, deliver)
                   : files_[piece.file].reader->read(piece.index, wanted, batch_rows, deliver);
    if (done != piece.rows) throw Error("it holds fewer rows than it claims");
  } catch (const std::exception& error) {
    if (consuming) throw;
    throw Error(files_[piece.file].path.string(), ": ", error.what());
  }
}

}  // namespace warpline::io
