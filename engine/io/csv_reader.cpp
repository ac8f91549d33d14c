// CSV. Arrow splits the cells; their types are settled here, over the whole file, before any is converted.
#include <arrow/csv/parser.h>
#include <arrow/util/bit_util.h>

#include <map>

#include "base/parallel.hpp"
#include "base/words.hpp"
#include "io/csv_guess.hpp"
#include "io/csv_layout.hpp"
#include "io/near_values.hpp"
#include "io/text_file.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

// Most cells are short, and cost less to copy as two words that overlap than with a call.
void copy_cell(std::string_view cell, char* out) {
  const auto both_ends = [&](size_t bytes) {
    std::memcpy(out, cell.begin(), bytes);
    std::memcpy(out + cell.size() - bytes, cell.end() - bytes, bytes);
  };
  if (cell.size() > 16) return void(std::ranges::copy(cell, out));
  if (cell.size() >= 8) return both_ends(8);
  if (cell.size() >= 4) return both_ends(4);
  if (cell.size() >= 2) return both_ends(2);
  both_ends(1);
}

ArrayPtr as_array(std::span<const std::string_view> cells) {
  const int64_t rows = std::ssize(cells);
  const Bytes offsets = check(arrow::AllocateBuffer((rows + 1) * 8)),
              validity = check(arrow::AllocateEmptyBitmap(rows));
  auto* starts = offsets->mutable_data_as<int64_t>();
  int64_t bytes = starts[0] = 0;
  for (int64_t row = 0; row < rows; ++row) starts[row + 1] = bytes += std::ssize(cells[row]);
  const Bytes texts = check(arrow::AllocateBuffer(bytes));
  char* out = texts->mutable_data_as<char>();
  uint8_t* valid = validity->mutable_data();
  arrow::bit_util::SetBitsTo(valid, 0, rows, true);
  for (int64_t row = 0; row < rows; ++row)
    cells[row].empty() ? arrow::bit_util::ClearBit(valid, row) : copy_cell(cells[row], out + starts[row]);
  return std::make_shared<arrow::LargeStringArray>(rows, offsets, texts, validity);
}

class CsvReader : public Reader {
 public:
  CsvReader(Bytes bytes, TextOptions options, char usual_delimiter)
      : options_(std::move(options)),
        layout_(find_csv_layout(std::move(bytes), options_, usual_delimiter)),
        whole_(*layout_.bytes) {
    is_text = true;
    is_header_assumed = options_.header && !options_.header_is_certain;
    piece_rows.resize(layout_.blocks.size());
    std::vector<std::vector<Evidence>> evidence(layout_.blocks.size());
    for_each_block(layout_.blocks.size(), [&](size_t piece) { evidence[piece] = survey(piece); });
    std::vector<Evidence> overall(layout_.names.size());
    first_text_piece_.resize(overall.size());
    before_text_.resize(overall.size());
    for (const std::vector<Evidence>& block : evidence) {
      for (size_t column = 0; column < block.size(); ++column) {
        overall[column].merge(block[column]);
        if (overall[column].is_settled_text()) continue;
        ++first_text_piece_[column];
        before_text_[column] = overall[column];
      }
    }
    const FileStyle style{.has_semicolons = layout_.parsing.delimiter == ';',
                          .has_decimal_commas = std::ranges::any_of(overall, &Evidence::needs_decimal_comma),
                          .has_decimal_points = std::ranges::any_of(overall, &Evidence::needs_decimal_point)};
    for (size_t column = 0; column < overall.size(); ++column) {
      const auto verdict = overall[column].verdict(options_.spelling, style);
      const auto& ambiguity = layout_.ambiguities[column] ? layout_.ambiguities[column] : verdict.ambiguity;
      columns.push_back({layout_.names[column], verdict.type, overall[column].is_empty(), verdict.spelling,
                         ambiguity, verdict.formatted_type});
    }
    // A delimiter that ends every line makes no column.
    if (layout_.header_ends_with_delimiter && overall.back().is_blank()) columns.pop_back();
  }

  void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    split(layout_.blocks[piece], batch_rows, [&](const arrow::csv::BlockParser& parser) {
      if (parser.num_rows() == 0) return;
      Arrays arrays;
      for (const int column : wanted) arrays.push_back(as_array(cells_of(parser, column)));
      consume(parser.num_rows(), arrays);
    });
  }

  int64_t list_elements(size_t piece, int) const override { return std::ssize(layout_.blocks[piece]) / 2; }
  int64_t coded_bytes(size_t piece, int) const override {
    return per_coded_column(std::ssize(layout_.blocks[piece]));
  }

  std::string locate(size_t piece, int64_t row, int column) const override {
    std::string_view rest = layout_.blocks[piece];
    while (row > 0 && !rest.empty()) row -= parse_rows(rest, row)->num_rows();
    // Blank lines and comments may precede the row, so this counts back from its last cell.
    const auto parser = parse_rows(rest, 1);
    int64_t later_lines = 0;
    for (int later = column; later < parser->num_cols() && parser->num_rows() > 0; ++later)
      later_lines += std::ranges::count(cells_of(*parser, later)[0], '\n');
    const char* position = rest.begin() - 1;
    for (; later_lines > 0; --later_lines)
      position = whole_.begin() + whole_.rfind('\n', position - whole_.begin() - 1);
    return line_at(whole_, position);
  }

  std::string locate_ambiguity(int column) const override {
    const std::string& example = columns[column].ambiguity->example_cell;
    for (size_t piece = 0; piece < layout_.blocks.size(); ++piece) {
      std::string_view rest = layout_.blocks[piece];
      if (rest.find(example) == std::string_view::npos) continue;
      for (int64_t row = 0; !rest.empty();) {
        const auto parser = parse_rows(rest, INT64_MAX);
        for (const std::string_view cell : cells_of(*parser, column)) {
          if (trimmed(cell) == example) return locate(piece, row, column);
          ++row;
        }
      }
    }
    return "";
  }

  std::string find_type_mismatch(int column) const override {
    std::call_once(strays_once_, [&] { find_strays(); });
    const Stray& stray = strays_[column];
    // A code such as 007 is text on purpose.
    if (!stray.cell || std::ranges::all_of(*stray.cell, is_digit)) return "";
    return text(locate(first_text_piece_[column], stray.row, column), " holds '", printable(*stray.cell), "'");
  }

 private:
  struct Stray {
    Evidence so_far;
    int64_t row = 0;  // in its piece
    std::optional<std::string> cell{};
  };

  // For all columns at once, since splitting a block for one costs as much.
  void find_strays() const {
    for (const Evidence& evidence : before_text_) strays_.push_back({evidence});
    std::map<size_t, std::vector<int>> by_piece;
    for (const int column : mostly_typed_text_columns()) by_piece[first_text_piece_[column]].push_back(column);
    for (const auto& [piece, suspects] : by_piece) {
      split(layout_.blocks[piece], INT64_MAX, [&](const arrow::csv::BlockParser& parser) {
        for (const int column : suspects) {
          Stray& stray = strays_[column];
          for (const std::string_view cell : cells_of(parser, column)) {
            stray.so_far.see(cell, options_.spelling);
            if (!stray.cell && stray.so_far.is_settled_text()) stray.cell = cell;
            stray.row += stray.cell ? 0 : 1;
          }
        }
      });
    }
  }

  // By the first rows, or by the pieces before their first word.
  std::vector<int> mostly_typed_text_columns() const {
    if (layout_.blocks.empty()) return {};
    constexpr int32_t sample_rows = 1000;
    std::string_view rest = layout_.blocks[0];
    const auto sample = parse_rows(rest, sample_rows);
    const arrow::csv::BlockParser& parser = *sample;
    std::vector<int> typed;
    for (int column = 0; column < parser.num_cols(); ++column) {
      if (first_text_piece_[column] == layout_.blocks.size()) continue;
      if (!before_text_[column].is_empty() || are_mostly_values(cells_of(parser, column), options_.spelling))
        typed.push_back(column);
    }
    return typed;
  }

  template <class Visit>
  void split(std::string_view rest, int64_t batch_rows, Visit visit) const {
    while (!rest.empty()) visit(*parse_rows(rest, batch_rows));
  }

  // Parses up to `max_rows` rows, and removes them from `rest`.
  std::unique_ptr<arrow::csv::BlockParser> parse_rows(std::string_view& rest, int64_t max_rows) const {
    std::optional<arrow::csv::InvalidRow> ragged;
    arrow::csv::ParseOptions parsing = layout_.parsing;
    parsing.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (trimmed(row.text).empty() || row.text.starts_with('#')) return arrow::csv::InvalidRowResult::Skip;
      ragged.emplace(row);
      return arrow::csv::InvalidRowResult::Error;
    };
    auto parser = std::make_unique<arrow::csv::BlockParser>(
        parsing, static_cast<int32_t>(layout_.names.size()), -1,
        static_cast<int32_t>(std::min<int64_t>(max_rows, arrow::csv::kMaxParserNumRows)));
    uint32_t used = 0;
    const arrow::Status status = parser->ParseFinal(rest, &used);
    if (ragged) {
      throw Error(line_at(whole_, ragged->text.begin()), " has ", ragged->actual_columns,
                  " cells, but the first row has ", ragged->expected_columns, ": '", printable(ragged->text),
                  "'; see the input's ", ragged->text.find('"') != std::string_view::npos ? "`quotes`, " : "",
                  "`delimiter`, `comment`, `skip_rows` and `skip_footer`");
    }
    check(status);
    if (used == 0 && !rest.empty()) throw Error(line_at(whole_, rest.begin()), " cannot be split into cells");
    rest.remove_prefix(used);
    return parser;
  }

  // With an empty cell for a null. The list lasts until this thread's next call.
  std::span<const std::string_view> cells_of(const arrow::csv::BlockParser& parser, int column) const {
    thread_local std::vector<std::string_view> cells;
    cells.resize(parser.num_rows());
    check(
        parser.VisitColumn(column, [next = cells.data()](const uint8_t* data, uint32_t size, bool quoted) mutable {
          *next++ = cell_content(data, size, quoted);
          return arrow::Status::OK();
        }));
    for (const std::string& word : options_.nulls) std::ranges::replace(cells, word, std::string_view());
    return cells;
  }

  std::vector<Evidence> survey(size_t piece) {
    require_utf8(whole_, layout_.blocks[piece]);
    std::vector<Evidence> evidence(layout_.names.size());
    constexpr int64_t cached_cells = 1 << 13;
    const int64_t batch_rows = std::max<int64_t>(cached_cells / std::ssize(evidence), 256);
    split(layout_.blocks[piece], batch_rows, [&](const arrow::csv::BlockParser& parser) {
      piece_rows[piece] += parser.num_rows();
      for (int column = 0; column < parser.num_cols(); ++column) {
        if (!evidence[column].is_settled_text()) evidence[column].see(cells_of(parser, column), options_.spelling);
      }
    });
    return evidence;
  }

  TextOptions options_;
  CsvLayout layout_;
  std::string_view whole_;
  std::vector<size_t> first_text_piece_;  // of each column, or the number of pieces
  std::vector<Evidence> before_text_;     // from each column's pieces before that one
  mutable std::once_flag strays_once_;
  mutable std::vector<Stray> strays_;
};

}  // namespace

ReaderPtr read_csv(Bytes bytes, const TextOptions& options, char usual_delimiter) {
  return std::make_unique<CsvReader>(std::move(bytes), options, usual_delimiter);
}

ReaderPtr open_csv(const std::filesystem::path& path, const TextOptions& options, char usual_delimiter) {
  return read_csv(read_text(path, options), options, usual_delimiter);
}

}  // namespace warpline::io
