// One input of a job: the rows of its files in turn, under one schema.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "io/reader.hpp"
#include "warpline/schema.hpp"

namespace warpline::io {

struct DataFile {
  std::filesystem::path path;  // as messages name it
  std::shared_ptr<const Reader> reader;
  std::vector<std::filesystem::path> beside{};  // all its files, if it has one for each column
};

class Dataset {
 public:
  // Matches the files' columns by name. A column that some file lacks is null there.
  explicit Dataset(std::vector<DataFile> files, std::string date_format = "");

  // The input options, in the order that they apply.
  void keep(const std::vector<size_t>& columns);
  void rename(size_t column, std::string name) { columns_[column].name = std::move(name); }
  void declare_type(size_t column, const Type& type);
  size_t add_null_column(std::string name);
  void add_file_column(std::string name);
  // Applies `date_format` to the one undeclared column of numbers that it fits. Call it after declare_type().
  void apply_date_format();

  Schema schema() const;
  // Why the column cannot be read, or nothing.
  std::string find_read_error(size_t column) const;
  // Why the column can be copied as text but not used by a step, or nothing.
  std::string find_ambiguity(size_t column) const;
  // Whether the column has no values and no stated type, so that it takes the type that its use needs.
  bool is_untyped(size_t column) const;
  AnnotationPtr get_annotation(size_t column) const;

  const std::vector<DataFile>& files() const { return files_; }

  struct Piece {
    size_t file;
    size_t index;
    int64_t rows;
  };
  const std::vector<Piece>& pieces() const { return pieces_; }
  int64_t rows() const;
  // Whether threads gain by sharing out a piece's columns.
  bool is_columnar() const;
  // About what these columns of a piece take in memory.
  int64_t bytes(const Piece& piece, const std::vector<size_t>& columns) const;

  // Gives arrays as convert() does, and exactly the piece's rows. Errors name the file.
  void read(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows,
            const Consume& consume) const;

  // The first batch that read() would give.
  Arrays peek(const Piece& piece, const std::vector<size_t>& columns, int64_t most_rows) const;

  // Decodes a piece now, and keeps it until read() asks for it. Any error is left for read() to find.
  void read_ahead(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows);

 private:
  static constexpr int absent = -1;

  struct Ambiguity {
    size_t file;
    std::string reason{};  // empty if the file's own column holds it
  };

  struct Column {
    std::string name;
    Type type;
    bool is_blank = false;
    std::vector<int> in_file{};  // empty for the file column
    bool is_declared = false;
    DateOrder date_order = DateOrder::unknown;
    std::optional<Type> formatted_type{};
    std::map<TypeAmbiguity::Cause, Ambiguity> ambiguities{};  // the first of each cause
  };

  // In dataset_schema.cpp.
  void match_columns();
  std::vector<std::pair<size_t, const FileColumn*>> get_file_columns(const Column& column) const;
  bool has_values(const Column& column, size_t file) const;
  void merge_types(Column& column) const;
  void merge_date_orders(Column& column) const;
  std::string describe(const Column& column, const Ambiguity& ambiguity) const;

  bool hand_out_decoded(const Piece& piece, const std::vector<size_t>& columns, int64_t batch_rows,
                        const Consume& consume) const;
  ArrayPtr finish(const Piece& piece, const Column& column, const ArrayPtr& raw, int64_t first_row) const;

  std::vector<DataFile> files_;
  std::vector<Column> columns_;
  std::vector<Piece> pieces_;
  std::vector<std::string> labels_;
  std::string date_format_;
  int date_format_candidates_ = 0;  // columns with a formatted_type, also those that keep() has dropped

  struct Decoded {
    std::mutex mutex;
    std::map<std::tuple<size_t, size_t, size_t>, Arrays> chunks;  // by file, piece and column
  };
  std::unique_ptr<Decoded> decoded_ = std::make_unique<Decoded>();
};

using Pieces = std::span<const Dataset::Piece>;

int64_t rows_of(Pieces pieces);

}  // namespace warpline::io
