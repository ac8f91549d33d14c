// Text files as people save them read as clean ones do.
#include "support/text_files.hpp"
#include "io/text_file.hpp"

namespace warpline::testing {
namespace {

using namespace std::string_literals;

TEST_CASE("a CSV as people save it reads as the clean one") {
  const std::string clean = "day,city,x\n2024-12-25,Köln,1.5\n2024-01-02,Oslo,-20.0\n";
  for (const std::string& saved :
       {clean,
        "\xEF\xBB\xBF"
        "day;city;x\r\n25.12.2024;Köln;1,5\r\n02.01.2024;Oslo;-20\r\n\r\n"s,
        "Weather,,\n,,\nday,city,x\n\n12/25/2024,\"Köln\",\"1.5\"\n   \n1/2/2024, Oslo , -2e1"s,
        "day,\tcity,\tx\n2024-12-25,\tKöln,\t1.5\n2024-01-02,\tOslo,\t-20\n"s,
        "Exported today\rday|city|x\r2024/12/25|Köln|+1.50\r2 Jan 2024|Oslo|-20\r"s,
        "sep=\t\n day \tcity\tx\nDecember 25, 2024\tKöln\t1,5\n2024-1-2\tOslo\t-20,0\n"s}) {
    CAPTURE(saved);
    CHECK_EQ(csv(saved), "date,text,float64\n" + clean);
  }
  CHECK_EQ(
      csv("day,city,x\n25/12/24,K\xF6ln,\"1,5\"\n02/01/24,Oslo,-20\n", "encoding: latin1, date_format: '%d/%m/%y'"),
      "date,text,float64\n" + clean);
}

TEST_CASE("what is ambiguous or broken names its line, its cause and the option") {
  CHECK_FAILS(csv("a,b\n\"1\n\",2\n3\n4,5\n"), "line 4 has 1 cells");
  CHECK_FAILS(csv("a,b\n1,\"x\n2,y\n3,\"z\n"), "line 2 opens a quote");
  CHECK_FAILS(csv("a\nb\n\xF6\n"), "line 3 is not UTF-8 text; give the input its `encoding`");
  CHECK_FAILS(csv("1,2\n3,4\n"), "`header: false`");
  const Folder folder;
  folder.write("t.csv", "when;x;y\n03/04/2025;1.234;0,5\n");
  CHECK_REFUSED(
      folder.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: when}]\noutputs: {result: out.csv}"), 2,
      "t.csv: line 2: the date '03/04/2025' can be read in more than one way; give the input a `date_format`");
  CHECK_REFUSED(folder.run("inputs: {t: t.csv}\nsteps: [{plugin: sort, by: x}]\noutputs: {result: out.csv}"), 2,
                "decimal");
}

TEST_CASE("text in another encoding reads whole, also when it is too large to hold") {
  std::string cp1252, utf8;
  for (int row = 0; row < 300'000; ++row) {
    cp1252 += "a\x80\xE9\n";
    utf8 += "a€é\n";
  }
  const Folder folder;
  folder.write("good.csv", cp1252).write("bad.csv", cp1252 + "a\x81\n").write("hebrew.csv", "\xE0\xE1");
  for (const int64_t most_held_bytes : {int64_t{100}, INT64_MAX}) {
    const auto read = [&](const std::string& name, const std::string& encoding) {
      io::TextOptions options;
      options.encoding = encoding;
      options.most_held_bytes = most_held_bytes;
      return io::read_text(folder / name, options)->ToString();
    };
    CHECK((read("good.csv", "cp1252") == utf8));
    CHECK_FAILS(read("bad.csv", "cp1252"), "line 300001 is not in the encoding");
    CHECK_EQ(read("hebrew.csv", "cp1255"), "\u05D0\u05D1");
  }
}

}  // namespace
}  // namespace warpline::testing
