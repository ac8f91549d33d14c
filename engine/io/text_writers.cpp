// CSV and JSON Lines. Each block is formatted, and perhaps compressed, by itself.
#include "io/value_text.hpp"
#include "io/writer.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

class TextWriter : public Writer {
 public:
  TextWriter(Sink sink, Style style, Compression compression)
      : sink_(std::move(sink)), style_(style), compression_(compression) {}

  int64_t block_rows() const override { return 1 << 15; }

  Append encode(int64_t rows, const Arrays& columns) override {
    std::vector<ValueWriter> values;
    for (const ArrayPtr& column : columns) values.emplace_back(column, style_);
    std::string lines;
    constexpr int64_t sample_rows = 64;
    for (int64_t row = 0; row < rows; ++row) {
      if (row == sample_rows) lines.reserve(lines.size() * static_cast<size_t>(rows / sample_rows + 1) * 9 / 8);
      append_row(lines, values, row);
    }
    const Bytes plain = arrow::Buffer::FromString(std::move(lines));
    return [this, plain, packed = compressed(plain, compression_)] {
      is_started_ ? check(sink_->Write(packed)) : start(std::string_view(*plain));
    };
  }

  std::string finish() override {
    if (!is_started_) start("");
    return {};
  }

 protected:
  std::string header_;

 private:
  virtual void append_row(std::string& out, const std::vector<ValueWriter>& values, int64_t row) const = 0;

  // The header shares the first block, so that a small file is one gzip member.
  void start(std::string_view lines) {
    is_started_ = true;
    check(sink_->Write(compressed(arrow::Buffer::FromString(std::move(header_.append(lines))), compression_)));
  }

  Sink sink_;
  Style style_;
  Compression compression_;
  bool is_started_ = false;
};

class CsvWriter : public TextWriter {
 public:
  CsvWriter(const Sink& sink, const Schema& schema, char delimiter, Compression compression)
      : TextWriter(sink, Style::plain, compression), delimiter_(delimiter), is_alone_(schema.width() == 1) {
    // A lone cell is also quoted if it is empty or holds any usual delimiter, which a reader could take for one.
    for (const char c : text(delimiter, "\"\n\r\x1A", is_alone_ ? ",;|\t" : ""))
      is_special_[static_cast<uint8_t>(c)] = 1;
    for (const Field& field : schema) {
      if (!may_need_quotes_.empty()) header_ += delimiter_;
      may_need_quotes_.push_back(field.type.is_list || field.type.is_coded() || is_alone_);
      const size_t start = header_.size();
      quote_if_needed(header_ += field.name, start);
    }
    header_ += '\n';
  }

 private:
  void append_row(std::string& out, const std::vector<ValueWriter>& values, int64_t row) const override {
    for (size_t i = 0; i < values.size(); ++i) {
      if (i > 0) out += delimiter_;
      const size_t start = out.size();
      values[i].append(out, row);
      if (may_need_quotes_[i]) quote_if_needed(out, start);
    }
    out += '\n';
  }

  void quote_if_needed(std::string& out, size_t start) const {
    const std::string_view cell = std::string_view(out).substr(start);
    uint8_t has_special = 0;  // no early exit, since few cells have one
    for (const char c : cell) has_special |= is_special_[static_cast<uint8_t>(c)];
    if (has_special == 0 && trimmed(cell).size() == cell.size() && !(is_alone_ && cell.empty())) return;
    size_t from = out.size();
    out.append(static_cast<size_t>(std::ranges::count(cell, '"')) + 2, '"');
    for (size_t to = out.size() - 1; from > start;) {
      const char c = out[--to] = out[--from];
      if (c == '"') out[--to] = c;
    }
    out[start] = '"';
  }

  char delimiter_;
  bool is_alone_;
  std::array<uint8_t, 256> is_special_{};
  std::vector<bool> may_need_quotes_;
};

class JsonlWriter : public TextWriter {
 public:
  JsonlWriter(const Sink& sink, const Schema& schema, Compression compression)
      : TextWriter(sink, Style::json, compression) {
    for (const Field& field : schema) {
      std::string key = keys_.empty() ? "" : ",";
      append_json_string(key, field.name);
      keys_.push_back(key + ":");
    }
  }

 private:
  void append_row(std::string& out, const std::vector<ValueWriter>& values, int64_t row) const override {
    out += '{';
    for (size_t i = 0; i < values.size(); ++i) values[i].append(out += keys_[i], row);
    out += "}\n";
  }

  std::vector<std::string> keys_;
};

}  // namespace

WriterPtr write_csv(const Sink& sink, const Schema& schema, char delimiter, Compression compression) {
  return std::make_unique<CsvWriter>(sink, schema, delimiter, compression);
}

WriterPtr write_jsonl(const Sink& sink, const Schema& schema, Compression compression) {
  return std::make_unique<JsonlWriter>(sink, schema, compression);
}

}  // namespace warpline::io
