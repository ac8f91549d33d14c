// Every format keeps every value, and a damaged file is refused.
#include "support/files.hpp"
#include "io/format.hpp"
#include "io/paths.hpp"

namespace warpline::testing {
namespace {

using namespace std::string_literals;

TEST_CASE("random tables survive every format") {
  Random random(40);
  std::vector<std::string> types = number_types;
  types.insert(types.end(), {"bool", "text", "date", "timestamp"});
  for (const std::string extension : {"parquet", "arrow", "arrows", "csv", "tsv.gz", "jsonl", "jsonl.zst", "npy"}) {
    for (const int64_t rows : {0, 1, 700}) {
      CAPTURE(extension);
      CAPTURE(rows);
      const bool is_npy = extension == "npy";
      Sample sample;
      std::vector<std::string> declared;
      const auto add = [&](const std::string& type, const Json& values) {
        sample.add(text("c", declared.size()), type, values);
        declared.push_back(text("c", declared.size(), ": ", type));
      };
      for (const std::string& type : types) {
        const Random::Spread spread{.reach = 100'000,
                                    .nulls = is_npy ? 0 : 0.2,
                                    .extremes = type == "date" || type == "timestamp" ? 0 : 0.2};
        Json values = random.values(type, rows, spread);
        for (Json& value : values)
          value = value == Json("") ? " \"quoted\",\t;\n" : value;  // CSV has no empty text
        add(type, values);
        if (!is_npy)
          add("list<" + type + ">", random.lists(type, std::vector<int64_t>(rows, random.between(0, 3)), spread));
      }
      const Folder folder;
      write_table(folder / ("t." + extension), sample.table);
      const bool needs_types = io::is_text_format(io::format_of("t." + extension));
      const Table back = read_input(
          folder, text("{path: t.", extension, needs_types ? ", types: {" + joined(declared) + "}}" : "}"));
      for (const auto& [name, values] : sample.values.items()) {
        CAPTURE(name);
        CHECK_EQ(back[name].type, sample.table[name].type);
        CHECK_SAME(values_of(back[name]), values);
      }
    }
  }
}

std::string npy(const std::string& dict, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(dict.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         dict + data;
}

TEST_CASE("npy files of every version, order and byte order") {
  const std::string data = "\0\1\0\2\0\3\0\4"s;
  CHECK_EQ(reading("t.npy", npy("{'descr': '>i2', 'fortran_order': False, 'shape': (2, 2)}", data)),
           "int16,int16\nc0,c1\n1,2\n3,4\n");
  CHECK_EQ(reading("t.npy", npy("{'descr': '>u2', 'fortran_order': True, 'shape': (2, 2)}", data, 2)),
           "uint16,uint16\nc0,c1\n1,3\n2,4\n");
  CHECK_EQ(reading("t.npy", npy("{'descr': [('é', '>i2'), ('', '|V2'), ('p', [('q', '|u1', (4,))])], "
                                "'fortran_order': False, 'shape': (1,)}",
                                data, 3)),
           "int16,list<uint8>\né,p.q\n1,\"[0,3,0,4]\"\n");
  CHECK_EQ(reading("t.bin", "\1\0\2\0"s, "raw: int16"), "int16\nvalue\n1\n2\n");
  CHECK_FAILS(reading("t.npy", npy("{'descr': '[U1', 'fortran_order': False, 'shape': (2,)}", data)), "damaged");
  CHECK_FAILS(reading("t.bin", "\1\0\2"s, "raw: int16"), "not a whole number");
  CHECK_FAILS(reading("t.npy", npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", data)), "pickled");
  CHECK_FAILS(reading("t.npy", npy("{'descr': '<i8', 'fortran_order': False, 'shape': (999999999999,)}", data)),
              "t.npy: its header claims");
}

TEST_CASE("a damaged file gives an error that names it, or the right values") {
  Random random(41);
  Sample sample;
  sample.add("x", "list<int32>", random.lists("int32", {3, 0, 2, 9}, {.nulls = 0.2}))
      .add("s", "text", random.values("text", 4, {}));
  for (const std::string name : {"t.parquet", "t.arrow", "t.arrows", "t.csv.gz"}) {
    const Folder folder;
    write_table(folder / name, sample.table);
    const std::string whole = folder.read(name);
    for (size_t length = 1; length < whole.size(); length += 37)
      CHECK_FAILS(read_input(folder.write(name, whole.substr(0, length)), name), name);
  }
  const Folder folder;
  write_table(folder / "t.parquet", Table("x", column_of("int64", Json::array({0x1122334455667788}))));
  std::string flipped = folder.read("t.parquet");
  for (size_t at = 0; (at = flipped.find("\x88\x77\x66", at)) != std::string::npos;) flipped[at] = 0;
  CHECK_FAILS(read_input(folder.write("t.parquet", flipped), "t.parquet"), "checksum");

  write_table(folder / "t.arrow", Table("x", column_of("list<int8>", Json{std::vector<int>(0x155, 1), {2, 3}})));
  std::string wild = folder.read("t.arrow");
  wild[wild.find("\x55\x01\0\0\0\0\0\0"s) + 2] = 1;
  CHECK_FAILS(read_input(folder.write("t.arrow", wild), "t.arrow"), "t.arrow");
}

TEST_CASE("a CSV keeps a last character that would mark the end of a file") {
  const Folder folder;
  const Json words = Json::array({"a", "b\x1A"});
  write_table(folder / "t.csv", Table("x", column_of("text", words)));
  CHECK_SAME(values_of(read_input(folder, "t.csv")["x"]), words);
}

TEST_CASE("files joined end to end are refused, not read in part") {
  Random random(44);
  const Folder folder;
  for (const std::string name : {"t.parquet", "t.arrow", "t.arrows"}) {
    const auto saved = [&](int64_t rows) {
      Sample sample;
      sample.add("a", "int64", random.values("int64", rows, {}));
      write_table(folder / name, sample.table);
      return folder.read(name);
    };
    for (const int64_t first : {0, 5, 5000}) {
      for (const int64_t second : {0, 5, 5000})
        CHECK_FAILS(reading(name, saved(first) + saved(second)), "name them with a glob");
    }
  }
}

TEST_CASE("numbers written in a job keep their spelling as text") {
  const Table table = read_input(Folder(), "{values: [1.10, 1e3, .5, a], types: {value: text}}");
  CHECK_SAME(values_of(table["value"]), Json::array({"1.10", "1e3", "0.5", "a"}));
}

TEST_CASE("globs, labels and the input options") {
  const Folder folder;
  folder.write("b/x.csv", "v,K\n2.5,q\n")
      .write("a/x.csv", "k,v,extra\np,1,true\n")
      .write("a/y.csv", "n\n7\n")
      .write("b/y.csv", "n\n8\n");
  const Table table = read_input(folder, "{path: '*/x.csv', columns: [v, k], names: [value], file_column: from}");
  CHECK_EQ(joined(table.names), "value, k, from");
  CHECK_SAME(values_of(table["value"]), {1.0, 2.5});
  CHECK_SAME(values_of(table["k"]), Json::array({"p", "q"}));
  CHECK_SAME(values_of(table["from"]), Json::array({"a", "b"}));
  CHECK_SAME(values_of(read_input(folder, "{files: {p: a/y.csv, q: b/y.csv}}")["q"]), Json::array({8}));
  CHECK_EQ(joined(io::distinguishing_labels({"r/1/d/x.csv.gz", "r/2/d/y.npy"})), "1/x, 2/y");
  CHECK_EQ(joined(io::distinguishing_labels({"r/lone.csv"})), "lone");
}

TEST_CASE("files side by side keep their rows together, however each is cut into pieces") {
  const Folder folder;
  const std::string generate = "steps:\n- {plugin: generate, rows: 600000, columns: {i: {sequence: 0}}}\n";
  for (const std::string name : {"a.parquet", "b.csv", "c.npy", "d.arrows"})
    REQUIRE_RUNS(folder.run(text(generate, "outputs: {result: ", name, "}")));
  const std::string job = R"yaml(inputs: {t: {files: {a: a.parquet, b: b.csv, c: c.npy, d: d.arrows}}}
steps: [{plugin: segmented_reduce, compute: {together: sum(a == b and b == c and c == d), s: sum(b)}}]
outputs: {result: '-'})yaml";
  for (const char* memory : {"1GiB", "4MiB"})
    CHECK_EQ(folder.run(job, {"--memory-limit", memory}).out,
             text("together,s\n600000,", int64_t{300'000} * 599'999, "\n"));

  std::string damaged = folder.read("a.parquet");
  damaged[damaged.size() / 4] ^= 1;
  CHECK_FAILS(read_input(folder.write("a.parquet", damaged), "{files: {c: c.npy, a: a.parquet}}"), "a.parquet: ");
  CHECK_FAILS(read_input(folder.write("short.csv", "n\n1\n"), "{files: {c: c.npy, n: short.csv}}"),
              "short.csv has 1 rows");
}

TEST_CASE("a column of another type travels with its rows") {
  const Folder folder;
  folder.write("t.jsonl",
               "{\"k\": 2, \"deep\": [[1], [2, 3]]}\n{\"k\": 1, \"deep\": null}\n{\"k\": 0, \"deep\": [[]]}\n");
  REQUIRE_RUNS(
      folder.run("inputs: {t: t.jsonl}\nsteps: [{plugin: sort, by: k}]\noutputs: {result: sorted.parquet}"));
  REQUIRE_RUNS(folder.run("inputs: {t: sorted.parquet}\noutputs: {result: out.jsonl}"));
  CHECK_EQ(folder.columns("out.jsonl")["deep"], Json::parse("[[[]], null, [[1], [2, 3]]]"));
  CHECK_REFUSED(folder.run("inputs: {t: t.jsonl}\nsteps: [{plugin: sort, by: deep}]\noutputs: {result: out.csv}"),
                2, "`types`");
}

}  // namespace
}  // namespace warpline::testing
