// Types that other programs write to Parquet and Arrow files keep their values and annotations.
#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/json/from_string.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_writer.h>
#include <parquet/file_reader.h>
#include <parquet/file_writer.h>

#include "io/arrow.hpp"
#include "support/files.hpp"

namespace warpline::testing {
namespace {

using io::check;
using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;

std::shared_ptr<arrow::Table> make_table(const io::ArrowType& type, const std::string& json,
                                         const Metadata& metadata = {}) {
  return arrow::Table::Make(arrow::schema({arrow::field("x", type)}, metadata),
                            {check(arrow::json::ArrayFromJSONString(type, json))});
}

void write_file(const std::filesystem::path& path, const std::shared_ptr<arrow::Table>& table,
                bool uses_int96 = false) {
  const auto sink = check(arrow::io::FileOutputStream::Open(path));
  if (path.extension() == ".arrow") {
    const auto writer = check(arrow::ipc::MakeFileWriter(sink, table->schema()));
    check(writer->WriteTable(*table));
    check(writer->Close());
    return;
  }
  parquet::ArrowWriterProperties::Builder properties;
  if (uses_int96) properties.enable_deprecated_int96_timestamps();
  if (!uses_int96) properties.store_schema();
  check(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink, 2,
                                   parquet::default_writer_properties(), properties.build()));
}

// The input as CSV, or the error.
std::string print_input(const Folder& directory, const std::string& input, const std::string& step = "") {
  const Outcome outcome =
      directory.run(text("inputs: {t: ", input, "}\nsteps: [", step, "]\noutputs: {result: '-'}"));
  return outcome.status == 0 ? outcome.out : outcome.err;
}

TEST_CASE("INT96 keeps distant years, and nanoseconds") {
  const Folder directory;
  write_file(directory / "t.parquet",
             make_table(arrow::timestamp(arrow::TimeUnit::MICRO), R"(["9999-12-31", null, "0001-01-01"])"), true);
  CHECK_EQ(print_input(directory, "t.parquet"), "x\n9999-12-31T00:00:00\n\"\"\n0001-01-01T00:00:00\n");
  write_file(directory / "t.parquet", make_table(arrow::timestamp(arrow::TimeUnit::NANO), "[0, 0, 1]"), true);
  CHECK(print_input(directory, "t.parquet").ends_with("00:00:00.000000001\n"));
}

TEST_CASE("a decimal converts to the nearest float, and to text without an exponent") {
  Random random(61);
  for (const int scale : {0, 2, 8, 30}) {
    Json numbers = Json::array(), doubles = Json::array(), floats = Json::array();
    for (int i = 0; i < 300; ++i) {
      std::string digits = i == 0 ? "0" : text(random.between(1, 999));
      for (auto left = random.between(0, 30); i > 0 && left > 0; --left) digits += text(random.between(0, 9));
      digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
      if (scale > 0) digits.insert(digits.size() - scale, ".");
      if (i % 2 == 1) digits.insert(0, "-");
      numbers.push_back(digits);
      doubles.push_back(std::stod(digits));
      floats.push_back(std::stof(digits));
    }
    const Folder directory;
    write_file(directory / "t.arrow", make_table(arrow::decimal128(38, scale), numbers.dump()));
    for (const auto& [type, expected] : {std::pair("text", numbers), {"float64", doubles}, {"float32", floats}})
      CHECK_SAME(values_of(read_input(directory, text("{path: t.arrow, types: {x: ", type, "}}"))["x"]), expected);
  }
}

TEST_CASE("an integer is a time only by a date_format") {
  const Folder directory;
  write_file(directory / "t.parquet", make_table(arrow::int32(), "[20240105]"));
  CHECK_FAILS(read_input(directory, "{path: t.parquet, types: {x: date}}"), "`date_format`");
  CHECK_EQ(print_input(directory, "{path: t.parquet, types: {x: date}, date_format: '%Y%m%d'}"), "x\n2024-01-05\n");
  CHECK_EQ(print_input(directory, "{path: t.parquet, types: {x: timestamp}, date_format: '%s'}"),
           "x\n1970-08-23T06:15:05\n");
}

TEST_CASE("a named RangeIndex is a column, unless it describes other rows") {
  const Folder directory;
  const auto metadata = arrow::key_value_metadata(
      {"pandas"}, {R"({"index_columns": [{"kind": "range", "name": "year", "start": 9, "stop": 2, "step": -3}]})"});
  for (const std::string name : {"t.parquet", "t.arrow"}) {
    write_file(directory / name, make_table(arrow::int8(), "[1, 2, 3]", metadata));
    CHECK_EQ(print_input(directory, name), "x,year\n1,9\n2,6\n3,3\n");
    write_file(directory / name, make_table(arrow::int8(), "[1]", metadata));
    CHECK_EQ(print_input(directory, name), "x\n1\n");
  }
}

TEST_CASE("view layouts pass through a filter, and files may differ in layout") {
  const Folder directory;
  const std::string filter = "{plugin: filter, where: not is_null(x)}";
  write_file(directory / "t.arrow", make_table(arrow::binary_view(), R"([null, "ab"])"));
  CHECK_EQ(print_input(directory, "t.arrow", filter), "x\nab\n");
  write_file(directory / "t.arrow", make_table(arrow::list(arrow::binary_view()), R"([null, ["ab"]])"));
  CHECK_EQ(print_input(directory, "t.arrow", filter), "x\n\"[\"\"ab\"\"]\"\n");
  write_file(directory / "a1.arrow", make_table(arrow::list(arrow::list(arrow::int8())), "[[[1]]]"));
  write_file(directory / "a2.arrow", make_table(arrow::large_list(arrow::large_list(arrow::int64())), "[[[300]]]"));
  CHECK_EQ(print_input(directory, "'a?.arrow'"), "x\n[[1]]\n[[300]]\n");
}

TEST_CASE("a stream without its end marker is refused, even if it ends in zeros") {
  const Folder directory;
  write_table(directory / "t.arrows", Table("x", column_of("int64", {1, 0})));
  const std::string stream = directory.read("t.arrows");
  CHECK_FAILS(reading("t.arrows", stream.substr(0, stream.size() - 8)), "truncated");
}

TEST_CASE("logical types and GeoParquet metadata survive a filter and a rename") {
  using parquet::LogicalType;
  const std::vector<std::pair<std::shared_ptr<const LogicalType>, int>> types = {
      {LogicalType::UUID(), 16},
      {LogicalType::Interval(), 12},
      {LogicalType::JSON(), -1},
      {LogicalType::Geometry("srid:3857"), -1}};
  const std::string point = std::string("\1\1") + std::string(19, '\0');
  for (const auto& [type, width] : types) {
    CAPTURE(type->ToString());
    const Folder directory;
    const auto leaf = parquet::schema::PrimitiveNode::Make(
        "x", parquet::Repetition::REQUIRED, type,
        width > 0 ? parquet::Type::FIXED_LEN_BYTE_ARRAY : parquet::Type::BYTE_ARRAY, width);
    const auto root = parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, {leaf});
    const auto writer = parquet::ParquetFileWriter::Open(
        check(arrow::io::FileOutputStream::Open(directory / "t.parquet")),
        std::static_pointer_cast<parquet::schema::GroupNode>(root), parquet::default_writer_properties(),
        arrow::key_value_metadata(
            {"geo"}, {R"({"version": "1.1.0", "columns": {"x": {"encoding": "WKB", "bbox": [0, 0, 1, 1]}}})"}));
    parquet::ColumnWriter* column = writer->AppendRowGroup()->NextColumn();
    const parquet::ByteArray bytes(type->is_JSON() ? std::string_view("[1]") : std::string_view(point));
    const parquet::FixedLenByteArray fixed(bytes.ptr);
    if (width > 0) static_cast<parquet::FixedLenByteArrayWriter*>(column)->WriteBatch(1, nullptr, nullptr, &fixed);
    if (width < 0) static_cast<parquet::ByteArrayWriter*>(column)->WriteBatch(1, nullptr, nullptr, &bytes);
    writer->Close();

    REQUIRE_RUNS(directory.run(R"(inputs: {t: t.parquet}
steps: [{plugin: filter, where: not is_null(x)}, {plugin: select, columns: {y: x}}]
outputs: {result: copy.parquet})"));
    const auto copy = parquet::ParquetFileReader::OpenFile(directory / "copy.parquet")->metadata();
    CHECK(copy->schema()->Column(0)->logical_type()->Equals(*type));
    CHECK_EQ(print_input(directory, "{path: copy.parquet, names: x}"), print_input(directory, "t.parquet"));
    if (type->is_UUID())
      CHECK_EQ(print_input(directory, "{path: t.parquet, types: {x: text}}"),
               "x\n01010000-0000-0000-0000-000000000000\n");
    if (!type->is_geometry()) continue;
    const Json geo = Json::parse(check(copy->key_value_metadata()->Get("geo")));
    CHECK_EQ(geo["primary_column"], "y");
    CHECK_EQ(geo["columns"]["y"], Json::parse(R"({"encoding": "WKB", "geometry_types": []})"));
  }
}

}  // namespace
}  // namespace warpline::testing
