// JSON Lines. The structure and the types of numbers are settled over the whole file, before any is converted.
#include <set>

#include "base/parallel.hpp"
#include "io/arrow_types.hpp"
#include "io/flatten.hpp"
#include "io/json_shape.hpp"
#include "io/reader.hpp"
#include "io/text_file.hpp"
#include "warpline/names.hpp"
#include "warpline/view.hpp"

namespace warpline::io {
namespace {

class JsonlReader : public Reader {
 public:
  JsonlReader(Bytes bytes, const TextOptions& options)
      : bytes_(std::move(bytes)), whole_(*bytes_), nulls_(options.nulls) {
    is_text = true;
    const Spelling spelling = options.spelling.in_json();
    cut_blocks(options.skip_rows.value_or(0));
    piece_rows.resize(blocks_.size());
    std::vector<JsonShape> shapes(blocks_.size());
    for_each_block(blocks_.size(), [&](size_t piece) {
      const JsonValues objects = split_whole(blocks_[piece]);
      piece_rows[piece] = std::ssize(objects.rows);
      shapes[piece] = JsonShape(objects, spelling);
    });
    for (const JsonShape& shape : shapes) shape_.merge(shape);
    shape_.settle(spelling);
    layout_ = FlatLayout(shape_.type()->fields());
    columns = columns_of(flatten(shape_.type()->fields()));
    const std::map<std::string, unsigned> mixed = shape_.find_mixed_columns();
    for (FileColumn& column : columns) {
      using Cause = TypeAmbiguity::Cause;
      const bool is_words = column.type.kind == Kind::text, is_mixed = mixed.contains(column.name);
      if (is_mixed && are_incompatible(mixed.at(column.name))) {
        column.ambiguity = {
            Cause::unreadable,
            "it changes from one kind of JSON value to another; leave it out of the input's `columns`"};
      } else if (is_mixed && is_words) {
        column.ambiguity = {Cause::mixed_cells,
                            "it mixes numbers, bools or strings; list the odd ones in the input's `nulls`"};
      } else if (is_mixed && column.type.is_float() && options.spelling.decimal == ',') {
        column.ambiguity = {Cause::decimal_mark,
                            "its quoted numbers may follow the input's `decimal`, which its bare ones cannot"};
      }
      column.spelling = is_words && !is_mixed ? options.spelling : spelling;
      if (column.is_blank) column.type = Type(Kind::text).listed(is_any_list(*arrow_type(column.type)));
    }
  }

  void read(size_t piece, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    const std::vector<int> members = layout_.parents(wanted);
    std::set<std::string> keys;
    for (const int member : members) keys.insert(shape_.type()->field(member)->name());
    const JsonValues objects =
        split_json(blocks_[piece], {[&](const std::string& key) { return keys.contains(key); }, nulls_, true});
    const int64_t rows = std::ssize(objects.rows);
    Arrays arrays;
    for (const int member : members) arrays.push_back(shape_.member_array(member, objects, rows));
    consume_in_slices(rows, layout_.pick(arrays, wanted), batch_rows, consume);
  }

  int64_t list_elements(size_t piece, int) const override { return std::ssize(blocks_[piece]) / 2; }
  int64_t coded_bytes(size_t piece, int) const override { return per_coded_column(std::ssize(blocks_[piece])); }

  // The first line at which the column has all of its forms, by bisection.
  std::string locate_ambiguity(int column) const override {
    const std::string& name = columns[column].name;
    const unsigned all_forms = shape_.find_mixed_columns().at(name);
    JsonShape before;
    const auto merge_lines = [&](std::string_view lines) {
      JsonShape shape = before;
      shape.merge(JsonShape(split_json(lines, {.nulls = nulls_}), {}));
      return shape;
    };
    const auto has_all_forms = [&](const JsonShape& shape) {
      return shape.find_mixed_columns()[name] == all_forms;
    };
    for (const std::string_view block : blocks_) {
      if (JsonShape through_block = merge_lines(block); !has_all_forms(through_block)) {
        before = std::move(through_block);
        continue;
      }
      const size_t offset = first_where(size_t{0}, block.size() - 1, [&](size_t end) {
        const std::string_view lines = block.substr(0, after_line(block, end));
        return fault_in(lines).empty() && has_all_forms(merge_lines(lines));
      });
      return line_at(whole_, block.begin() + offset);
    }
    return "";
  }

  std::string locate(size_t piece, int64_t row, int) const override {
    std::string_view rest = trimmed(blocks_[piece]);
    for (; row > 0 && after_line(rest, 0) < rest.size(); --row) rest = trimmed(rest.substr(after_line(rest, 0)));
    return line_at(whole_, rest.begin());
  }

 private:
  void cut_blocks(int64_t skipped_lines) {
    std::string_view rest = after_first_lines(whole_, skipped_lines);
    if (trimmed(rest).starts_with('['))
      throw Error("it holds a JSON array, but JSON Lines has one object on each line");
    for (; !rest.empty(); rest.remove_prefix(blocks_.back().size())) {
      blocks_.push_back(rest.substr(0, after_line(rest, text_block_bytes)));
      if (blocks_.back().size() > most_row_bytes)
        throw Error("a line passes the limit of ", most_row_bytes, " bytes");
    }
  }

  std::string fault_in(std::string_view lines) const {
    try {
      split_json(lines, {.nulls = nulls_});
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  JsonValues split_whole(std::string_view block) const {
    try {
      return split_json(block, {.nulls = nulls_});
    } catch (const Error&) {
      require_utf8(whole_, block);
      const auto fault_up_to = [&](size_t at) { return fault_in(block.substr(0, after_line(block, at))); };
      const size_t at =
          first_where(size_t{0}, block.size() - 1, [&](size_t end) { return !fault_up_to(end).empty(); });
      throw Error(line_at(whole_, block.begin() + at), ": ", fault_up_to(at),
                  shows_no_object_yet(block, at) ? "; `skip_rows` skips title lines" : "");
    }
  }

  bool shows_no_object_yet(std::string_view block, size_t at) const {
    return whole_.find('{') >= static_cast<size_t>(block.begin() - whole_.begin()) + after_line(block, at);
  }

  Bytes bytes_;
  std::string_view whole_;
  std::vector<std::string> nulls_;
  std::vector<std::string_view> blocks_;
  JsonShape shape_;
  FlatLayout layout_{arrow::FieldVector()};
};

}  // namespace

ReaderPtr read_jsonl(Bytes bytes, const TextOptions& options) {
  if (!options.comment.empty())
    bytes = replace_comments(std::string_view(*bytes), options, "",
                             [](std::string_view rest) { return after_line(rest, 0); });
  return std::make_unique<JsonlReader>(std::move(bytes), options);
}

ReaderPtr open_jsonl(const std::filesystem::path& path, const TextOptions& options) {
  return read_jsonl(read_text(path, options), options);
}

}  // namespace warpline::io
