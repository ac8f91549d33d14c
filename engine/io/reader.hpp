// One file, as pieces that can be read in any order and at once.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>

#include "io/annotation.hpp"
#include "io/arrow.hpp"
#include "io/cells.hpp"

namespace warpline::io {

// How a quoted CSV cell writes a quote. With none, no cell is quoted.
enum class Quotes { doubled, backslash, none };

struct TextOptions {
  char delimiter = 0;  // 0: find out
  bool header = true;
  bool header_is_certain = false;  // the job says so
  std::optional<int64_t> skip_rows{};
  std::vector<std::string> nulls{};
  std::string encoding{};
  Spelling spelling{};
  std::optional<Quotes> quotes{};
  int64_t most_held_bytes = INT64_MAX;  // of unpacked text in memory
  std::optional<int64_t> skip_footer{};
  std::string comment{};  // starts each line to skip
};

struct FileColumn {
  std::string name;
  Type type;
  bool is_blank = false;  // it holds only nulls or empty lists, so it takes any other file's type
  Spelling spelling{};
  std::optional<TypeAmbiguity> ambiguity{};
  std::optional<Type> formatted_type{};  // as in Evidence::Verdict
  AnnotationPtr annotation{};
};

// Keeps sums of the sizes that a damaged file claims from overflowing.
constexpr int64_t most_claimed = int64_t{1} << 40;

// Of files joined end to end, the last footer would be read with the first file's data. The seam between them lies
// no further in than the bytes that the footer does not list.
void require_one_file(arrow::io::RandomAccessFile& file, std::string_view magic, int64_t listed_bytes);

// Receives a piece's rows in order, a few at a time.
using Consume = std::function<void(int64_t rows, const Arrays& columns)>;

class Reader {
 public:
  virtual ~Reader() = default;

  // Reads the ascending `wanted` columns, about `batch_rows` at a time. convert() gives them their types.
  virtual void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
                    const Consume& consume) const = 0;

  // About how many elements a list column has in a piece.
  virtual int64_t list_elements(size_t piece, int column) const = 0;

  // About what the values of a text or opaque column take in a piece. They stay on the host.
  virtual int64_t coded_bytes(size_t piece, int column) const = 0;

  // For a text column of mostly numbers, times or bools, the first cell of another type: "line 9 holds 'pending'".
  virtual std::string find_type_mismatch(int /*column*/) const { return ""; }
  // The line that shows the column's `ambiguity`, as "line 9"; or nothing.
  virtual std::string locate_ambiguity(int /*column*/) const { return ""; }

  // "row 7" or "line 9".
  virtual std::string locate(size_t piece, int64_t row, int column) const;

  std::vector<FileColumn> columns;
  std::vector<int64_t> piece_rows;
  bool is_header_assumed = false;
  bool is_text = false;  // its types are guesses, and reading some columns costs as much as reading all

 protected:
  // For a format that does not say how its bytes divide among the columns.
  int64_t per_coded_column(int64_t bytes) const;

 private:
  mutable std::once_flag counted_once_;
  mutable int64_t coded_columns_ = 0;
};

using ReaderPtr = std::unique_ptr<Reader>;

std::vector<FileColumn> columns_of(const arrow::FieldVector& flat_fields);

// Passes arrays of equal length on in slices.
void consume_in_slices(int64_t rows, const Arrays& arrays, int64_t batch_rows, const Consume& consume);

// The elements of a list array, or else its length.
int64_t count_elements(const arrow::Array& array);

ReaderPtr without_rows(std::vector<FileColumn> columns);

ReaderPtr open_parquet(const std::filesystem::path& path);
ReaderPtr open_ipc(const std::filesystem::path& path);
ReaderPtr open_csv(const std::filesystem::path& path, const TextOptions& options, char usual_delimiter);
ReaderPtr open_jsonl(const std::filesystem::path& path, const TextOptions& options);
ReaderPtr open_npy(const std::filesystem::path& path);
ReaderPtr open_raw(const std::filesystem::path& path, const Type& type);

// The same from bytes in memory.
ReaderPtr read_csv(Bytes bytes, const TextOptions& options, char usual_delimiter);
ReaderPtr read_jsonl(Bytes bytes, const TextOptions& options);
ReaderPtr read_npy(const Bytes& bytes);
ReaderPtr read_ipc(const Bytes& bytes);

}  // namespace warpline::io
