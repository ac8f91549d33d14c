#include "io/virtual_columns.hpp"

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/uri.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/words.hpp"
#include "io/convert.hpp"

namespace warpline::io {
namespace {

struct VirtualColumn {
  FileColumn column;
  std::function<ArrayPtr(int64_t first_row, int64_t row_count)> generate;
};

class VirtualColumnReader : public Reader {
 public:
  VirtualColumnReader(std::shared_ptr<const Reader> stored, std::vector<VirtualColumn> virtual_columns)
      : stored_(std::move(stored)), virtual_columns_(std::move(virtual_columns)) {
    columns = stored_->columns;
    for (const VirtualColumn& added : virtual_columns_) columns.push_back(added.column);
    piece_rows = stored_->piece_rows;
    is_text = stored_->is_text;
    is_header_assumed = stored_->is_header_assumed;
    std::exclusive_scan(piece_rows.begin(), piece_rows.end(), std::back_inserter(first_rows_), int64_t{0});
  }

  void read(size_t piece, const std::vector<int>& selected, int64_t batch_rows,
            const Consume& consume) const override {
    const auto first_virtual = std::ranges::lower_bound(selected, std::ssize(stored_->columns));
    int64_t first_row = first_rows_[piece];
    const Consume append_virtual = [&](int64_t row_count, Arrays arrays) {
      for (const int column : std::span(first_virtual, selected.end()))
        arrays.push_back(virtual_columns_[column - stored_->columns.size()].generate(first_row, row_count));
      first_row += row_count;
      consume(row_count, arrays);
    };
    if (first_virtual == selected.begin()) {
      consume_in_slices(piece_rows[piece], {}, batch_rows, append_virtual);
    } else {
      stored_->read(piece, {selected.begin(), first_virtual}, batch_rows, append_virtual);
    }
  }

  int64_t list_elements(size_t piece, int column) const override {
    return is_stored(column) ? stored_->list_elements(piece, column) : 0;
  }
  int64_t coded_bytes(size_t piece, int column) const override {
    return is_stored(column) ? stored_->coded_bytes(piece, column) : 0;
  }
  std::string find_type_mismatch(int column) const override {
    return is_stored(column) ? stored_->find_type_mismatch(column) : "";
  }
  std::string locate_ambiguity(int column) const override {
    return is_stored(column) ? stored_->locate_ambiguity(column) : "";
  }
  std::string locate(size_t piece, int64_t row, int column) const override {
    return is_stored(column) ? stored_->locate(piece, row, column) : Reader::locate(piece, row, column);
  }

 private:
  bool is_stored(int column) const { return column < std::ssize(stored_->columns); }

  std::shared_ptr<const Reader> stored_;
  std::vector<VirtualColumn> virtual_columns_;
  std::vector<int64_t> first_rows_;
};

// Programs that filter a file may keep its metadata, so a range of another length describes other rows.
std::optional<VirtualColumn> parse_range_index(const nlohmann::json& index, int64_t row_count) {
  const auto has_integer = [&](const char* key) { return index.contains(key) && index[key].is_number_integer(); };
  if (!has_integer("start") || !has_integer("stop") || !has_integer("step")) return std::nullopt;
  if (!index.contains("name") || !index["name"].is_string()) return std::nullopt;
  const int64_t start = index["start"], stop = index["stop"], step = index["step"];
  const Int128 distance = step < 0 ? Int128{start} - stop : Int128{stop} - start;
  if (step == 0 || ceil_div(std::max<Int128>(distance, 0), step < 0 ? -Int128{step} : step) != row_count)
    return std::nullopt;
  return VirtualColumn{{index["name"], Kind::int64}, [start, step](int64_t first_row, int64_t count) {
                         arrow::Int64Builder values;
                         check(values.Reserve(count));
                         for (Int128 row = first_row; row < first_row + count; ++row)
                           values.UnsafeAppend(static_cast<int64_t>(start + row * step));
                         return check(values.Finish());
                       }};
}

using PartitionKeys = std::vector<std::pair<std::string, std::optional<std::string>>>;

PartitionKeys parse_partition_keys(const std::filesystem::path& path) {
  PartitionKeys keys;
  for (const std::filesystem::path& directory : path.parent_path()) {
    const std::string part = directory.string();
    const size_t equals = part.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    const std::string name = arrow::util::UriUnescape(part.substr(0, equals));
    const std::string value = arrow::util::UriUnescape(part.substr(equals + 1));
    if (!is_utf8(name) || !is_utf8(value)) throw Error(path.string(), ": the partition '", part, "' is not UTF-8");
    std::erase_if(keys, [&](const auto& outer) { return outer.first == name; });
    keys.emplace_back(name, value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(value));
  }
  return keys;
}

VirtualColumn make_partition_column(const std::string& name, const std::optional<std::string>& value,
                                    const Evidence& values) {
  const Evidence::Verdict inferred = values.verdict({}, {});
  const FileColumn column{name, inferred.type, false, inferred.spelling, inferred.ambiguity};
  if (!value) return {column, [](int64_t, int64_t count) { return std::make_shared<arrow::NullArray>(count); }};
  return {column, [value = *value](int64_t, int64_t count) { return repeat_string(value, count); }};
}

}  // namespace

ReaderPtr add_range_index(ReaderPtr reader, const std::shared_ptr<const arrow::KeyValueMetadata>& metadata) {
  if (!metadata || !metadata->Contains("pandas")) return reader;
  const auto pandas = nlohmann::json::parse(check(metadata->Get("pandas")), nullptr, false);
  if (!pandas.contains("index_columns")) return reader;
  const int64_t row_count = std::reduce(reader->piece_rows.begin(), reader->piece_rows.end());
  for (const nlohmann::json& index : pandas["index_columns"]) {
    const std::optional<VirtualColumn> range = parse_range_index(index, row_count);
    if (range && std::ranges::count(reader->columns, range->column.name, &FileColumn::name) == 0)
      return std::make_unique<VirtualColumnReader>(std::move(reader), std::vector{*range});
  }
  return reader;
}

void add_partition_keys(std::vector<DataFile>& files, const std::vector<std::filesystem::path>& partition_paths) {
  std::vector<PartitionKeys> keys;
  std::map<std::string, Evidence> values;
  for (const std::filesystem::path& path : partition_paths) {
    for (const auto& [name, value] : keys.emplace_back(parse_partition_keys(path)))
      values[name].see(value.value_or(""), {});
  }
  for (size_t i = 0; i < files.size(); ++i) {
    std::vector<VirtualColumn> added;
    for (const auto& [name, value] : keys[i]) {
      if (std::ranges::count(files[i].reader->columns, name, &FileColumn::name) == 0)
        added.push_back(make_partition_column(name, value, values[name]));
    }
    if (!added.empty()) files[i].reader = std::make_shared<VirtualColumnReader>(files[i].reader, std::move(added));
  }
}

}  // namespace warpline::io
