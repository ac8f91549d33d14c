#include "io/side_by_side.hpp"

#include <deque>
#include <numeric>
#include <ranges>

namespace warpline::io {
namespace {

std::vector<int64_t> first_rows_of(const std::vector<int64_t>& piece_rows) {
  std::vector<int64_t> firsts(piece_rows.size() + 1);
  std::partial_sum(piece_rows.begin(), piece_rows.end(), firsts.begin() + 1);
  return firsts;
}

// One of the files, by its rows.
class Side {
 public:
  explicit Side(DataFile file) : file_(std::move(file)), first_rows_(first_rows_of(file_.reader->piece_rows)) {}

  const Reader& reader() const { return *file_.reader; }
  int64_t rows() const { return first_rows_.back(); }
  int64_t end_of_piece_with(int64_t row) const { return first_rows_[piece_with(row) + 1]; }
  auto pieces_with(int64_t first, int64_t end) const {
    return std::views::iota(piece_with(first), piece_with(end - 1) + 1);
  }

  std::deque<ArrayPtr> read(int64_t first, int64_t end, int64_t batch_rows) const {
    std::deque<ArrayPtr> chunks;
    for (const size_t piece : pieces_with(first, end)) {
      int64_t row = first_rows_[piece];
      reader().read(piece, {0}, batch_rows, [&](int64_t rows, const Arrays& arrays) {
        const int64_t from = std::max(first, row), to = std::min(end, row + rows);
        if (from < to) chunks.push_back(arrays[0]->Slice(from - row, to - from));
        row += rows;
      });
      if (row != first_rows_[piece + 1]) throw Error("it does not hold the rows that it claims");
    }
    return chunks;
  }

  std::string path() const { return file_.path.string(); }

 private:
  size_t piece_with(int64_t row) const {
    return static_cast<size_t>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) - 1;
  }

  DataFile file_;
  std::vector<int64_t> first_rows_;
};

class SideBySide : public Reader {
 public:
  SideBySide(const std::vector<std::string>& names, const std::vector<DataFile>& files) {
    for (const DataFile& file : files) {
      const Side& side = sides_.emplace_back(file);
      if (side.reader().columns.size() != 1)
        throw Error(side.path(), " has ", side.reader().columns.size(),
                    " columns, but `files` takes one-column files");
      if (side.rows() != sides_[0].rows())
        throw Error(side.path(), " has ", side.rows(), " rows, but ", sides_[0].path(), " has ", sides_[0].rows());
      columns.push_back(side.reader().columns[0]);
      columns.back().name = names[columns.size() - 1];
      is_text |= side.reader().is_text;
    }
    // A piece reaches as far as any file's does, so none of theirs is read more than twice.
    for (int64_t first = 0, end = 0; first < sides_[0].rows(); first = end) {
      for (const Side& side : sides_) end = std::max(end, side.end_of_piece_with(first));
      piece_rows.push_back(end - first);
    }
    first_rows_ = first_rows_of(piece_rows);
  }

  void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    std::vector<std::deque<ArrayPtr>> chunks;
    for (const int column : wanted) {
      try {
        chunks.push_back(sides_[column].read(first_rows_[piece], first_rows_[piece + 1], batch_rows));
      } catch (const std::exception& error) {
        throw Error(name_side(column), error.what());
      }
    }
    while (!chunks[0].empty()) {
      int64_t rows = INT64_MAX;
      for (const auto& column : chunks) rows = std::min(rows, column.front()->length());
      Arrays arrays;
      for (auto& column : chunks) {
        arrays.push_back(column.front()->Slice(0, rows));
        column.front() = column.front()->Slice(rows);
        if (column.front()->length() == 0) column.pop_front();
      }
      consume(rows, arrays);
    }
  }

  int64_t list_elements(size_t piece, int column) const override {
    return total(piece, column, &Reader::list_elements);
  }
  int64_t coded_bytes(size_t piece, int column) const override {
    return total(piece, column, &Reader::coded_bytes);
  }

  std::string find_type_mismatch(int column) const override {
    const std::string mismatch = sides_[column].reader().find_type_mismatch(0);
    return mismatch.empty() ? "" : name_side(column) + mismatch;
  }
  std::string locate_ambiguity(int column) const override {
    const std::string line = sides_[column].reader().locate_ambiguity(0);
    return line.empty() ? "" : name_side(column) + line;
  }

 private:
  // Errors already start with the first file's path.
  std::string name_side(int column) const { return column > 0 ? "beside it, " + sides_[column].path() + ": " : ""; }

  int64_t total(size_t piece, int column, int64_t (Reader::*size_of)(size_t, int) const) const {
    int64_t sum = 0;
    for (const size_t own : sides_[column].pieces_with(first_rows_[piece], first_rows_[piece + 1]))
      sum += (sides_[column].reader().*size_of)(own, 0);
    return sum;
  }

  std::vector<Side> sides_;
  std::vector<int64_t> first_rows_;
};

}  // namespace

ReaderPtr side_by_side(const std::vector<std::string>& names, const std::vector<DataFile>& files) {
  return std::make_unique<SideBySide>(names, files);
}

}  // namespace warpline::io
